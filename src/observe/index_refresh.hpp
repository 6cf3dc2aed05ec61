#pragma once

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::observe {

struct IndexRefresh {
  fs::path root;  ///< Of the work tree.
  fs::path index;
  StringMap variables;
  /// Whether git compares every file's status with the index. If not, it checks only the files that
  /// are as new as the index, in under half the time.
  bool compares_all;
  Duration timeout;
};

/// Has git write an index again, as `git status` does, but so that no other git command finds it
/// locked meanwhile. Nothing is staged. If git is missing, slow or unwilling, or the index is in
/// use, it stays as it was. Throws a `runtime_error` if the repository is read-only.
void refresh_index(IndexRefresh request);

}  // namespace ci_driver::observe
