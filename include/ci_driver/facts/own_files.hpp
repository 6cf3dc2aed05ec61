#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/pattern.hpp"

// ci-driver's own files are those that the caller has it write into a work tree, such as a saved
// plan or a redirected report. While git does not track such a file, it does not count as an edit.
namespace ci_driver::facts {

/// Adds `files`, and the files that this process's output goes to, to the workspace's own files.
/// They may be folders. Empty paths and paths outside the workspace are skipped.
void note_own_files(const fs::path& workspace, std::vector<fs::path> files);

/// Returns patterns for the files that have been noted.
[[nodiscard]] Patterns own_files(const fs::path& workspace);

}  // namespace ci_driver::facts
