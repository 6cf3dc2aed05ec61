#pragma once

#include "ci_driver/base/files.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// The raw id that `file`, at `path` in the work tree, would have as a blob. A run compares the
/// work tree several times, so a file that has not changed since is not read again. Throws an
/// InfraError.
[[nodiscard]] std::string blob_id_of(git_repository* repository, const fs::path& file,
                                     const std::string& path);

}  // namespace ci_driver::git
