#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/file_stamp.hpp"
#include "ci_driver/base/strings.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// A folder that has tracked files, as it was just before its names were read.
struct ScannedFolder {
  std::string path;                ///< Empty, or ending in a slash.
  std::optional<FileStamp> stamp;  ///< Nothing if it had not settled.
};

/// The paths that may differ from the index, relative to the work tree's root.
struct Scan {
  /// Files and folders that the index lacks, ignored or not, or whose status on disk is not the one
  /// that it recorded.
  Strings doubtful;
  /// The paths that git's status can be configured to ignore: submodules, files marked as
  /// unchanged, and those of which only the ctime differs.
  Strings overlooked;
  std::vector<ScannedFolder> folders;  ///< In the order of their paths.
};

/// Finds the paths below `prefix` that may differ from the index, so that libgit2 need compare only
/// those. libgit2's own search uses one thread, and several more system calls for each folder.
[[nodiscard]] Scan quick_scan(git_repository* repository, git_index* index,
                              const std::string& prefix);

/// Returns the files and folders where an untracked file may have appeared since `scan`: those that
/// were doubtful then, and the names in each folder that has changed. It looks at no tracked file.
[[nodiscard]] Strings places_of_new_files(git_repository* repository, const Scan& scan);

}  // namespace ci_driver::git
