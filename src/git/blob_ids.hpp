#pragma once

#include "ci_driver/base/files.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// Hashes `file`, which is at `path` in the work tree, to the raw id that it would have as a blob.
/// A run compares the work tree several times, so the id is remembered until the file changes.
/// Throws an InfraError.
[[nodiscard]] std::string blob_id_of(git_repository* repository, const fs::path& file,
                                     const std::string& path);

}  // namespace ci_driver::git
