#pragma once

#include <set>
#include <string>

#include "library.hpp"

namespace ci_driver::git {

/// libgit2 drops a `!name` of an ignore file unless that same file ignores the name, and so would
/// hide a file that git shows. This gives it those again. They then beat every other rule, which at
/// worst counts a file that git ignores.
class Negations {
public:
  /// Restores those of `info/exclude` and of the tracked `.gitignore` files.
  Negations(git_repository* repository, git_index* index);

  /// Restores those of the other `.gitignore` files among `paths`. Returns whether there were any.
  bool restore_from(const std::set<std::string>& paths);

private:
  bool restore_if_new(std::string_view path);

  git_repository* m_repository;
  std::set<std::string> m_seen;
};

}  // namespace ci_driver::git
