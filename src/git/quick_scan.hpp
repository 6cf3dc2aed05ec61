#pragma once

#include <string>

#include "ci_driver/base/strings.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// The files and folders below `prefix` that may differ from the index, by their paths from the
/// work tree's root: all that the index lacks, ignored or not, and all whose status on disk is not
/// the one that it recorded. libgit2 can say which of them do, but takes one thread and several
/// more system calls for each folder to find them.
[[nodiscard]] Strings quick_scan(git_repository* repository, git_index* index,
                                 const std::string& prefix);

}  // namespace ci_driver::git
