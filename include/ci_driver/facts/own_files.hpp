#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/pattern.hpp"

/// What ci-driver itself writes into a work tree at its caller's wish, such as a saved plan or a
/// redirected report. While git does not track such a file, it is no edit.
namespace ci_driver::facts {

/// Remembers those of `files` that lie in the workspace, and where this process's output goes, for
/// as long as they exist. They may be folders, and an empty path is none.
void note_own_files(const fs::path& workspace, std::vector<fs::path> files);

[[nodiscard]] Patterns own_files(const fs::path& workspace);

}  // namespace ci_driver::facts
