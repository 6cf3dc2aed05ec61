#pragma once

#include <string>

#include "ci_driver/base/strings.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// What may differ from the index, by paths from the work tree's root.
struct Scan {
  /// Files and folders that the index lacks, ignored or not, or whose status on disk is not the one
  /// that it recorded.
  Strings doubtful;
  /// Those that git's status can be told to overlook: submodules, and files marked as unchanged.
  Strings overlooked;
};

/// Looks below `prefix`. libgit2 can say which of them do differ, but takes one thread and several
/// more system calls for each folder to find them.
[[nodiscard]] Scan quick_scan(git_repository* repository, git_index* index,
                              const std::string& prefix);

}  // namespace ci_driver::git
