#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"

namespace ci_driver::archive {

/// A digest of the names, modes and bytes of the files in a zip archive, whatever their times,
/// order and compression. Nothing if the archive is damaged, has a name twice or unpacks past the
/// limits of a tree.
[[nodiscard]] std::optional<std::string> digest_of_zipped_files(const fs::path& zip);

}  // namespace ci_driver::archive
