#pragma once

#include "library.hpp"

namespace ci_driver::git {

/// libgit2 drops a `!name` of a `.gitignore` unless that same file ignores the name, and so would
/// hide a file that git shows. This gives it those of the tracked `.gitignore` files again. They
/// then beat every other rule, which at worst counts a file that git ignores.
void restore_negations(git_repository* repository, git_index* index);

}  // namespace ci_driver::git
