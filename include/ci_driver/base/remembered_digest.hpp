#pragma once

#include <string>

#include "ci_driver/base/files.hpp"

namespace ci_driver {

/// Returns `sha256_of_file(file)`, but reads a large file only if it has changed since the last
/// call. The digest is noted in the state folder of `workspace`, if a run has made that folder.
/// Throws an InfraError.
[[nodiscard]] std::string remembered_sha256(const fs::path& file, const fs::path& workspace);

void forget_digests_of_missing_files(const fs::path& workspace);

}  // namespace ci_driver
