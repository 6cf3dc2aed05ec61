#pragma once

#include <string>

#include "ci_driver/base/strings.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// The paths that may differ from the index, relative to the work tree's root.
struct Scan {
  /// Files and folders that the index lacks, ignored or not, or whose status on disk is not the one
  /// that it recorded.
  Strings doubtful;
  /// The paths that git's status can be configured to ignore: submodules, and files marked as
  /// unchanged.
  Strings overlooked;
};

/// Finds the paths below `prefix` that may differ from the index, so that libgit2 need compare only
/// those. libgit2's own search uses one thread, and several more system calls for each folder.
[[nodiscard]] Scan quick_scan(git_repository* repository, git_index* index,
                              const std::string& prefix);

}  // namespace ci_driver::git
