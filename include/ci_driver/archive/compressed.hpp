#pragma once

#include <functional>
#include <string_view>

#include "ci_driver/base/files.hpp"

namespace ci_driver::archive {

/// Whether a file that starts so is a zip file, or compressed with gzip, zstd, xz or bzip2.
[[nodiscard]] bool is_compressed(std::string_view start);

/// Whether it is one of those, or a tar file.
[[nodiscard]] bool is_packed(std::string_view start);

/// Gives `visit` the names and contents in a packed file, and in those that it holds, block by
/// block. Damage ends it early, without an error.
void for_each_unpacked_block(const fs::path& file,
                             const std::function<void(std::string_view)>& visit);

}  // namespace ci_driver::archive
