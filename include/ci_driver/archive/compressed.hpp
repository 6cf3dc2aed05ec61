#pragma once

#include <functional>
#include <string_view>

#include "ci_driver/base/files.hpp"

namespace ci_driver::archive {

/// Whether a file's first bytes are those of a zip file, or of gzip, zstd, xz or bzip2 data.
[[nodiscard]] bool is_compressed(std::string_view start);

/// Like `is_compressed`, but also true for a tar file.
[[nodiscard]] bool is_packed(std::string_view start);

/// Calls `visit` with the names and contents of a packed file's members, block by block, also for
/// nested archives. It stops at damaged data, without an error.
void for_each_unpacked_block(const fs::path& file,
                             const std::function<void(std::string_view)>& visit);

/// Calls `visit` with the plain bytes of the zstd frame at `offset` in a file, block by block. It
/// ignores what follows the frame, and stops at damaged data, without an error.
void for_each_block_of_frame(int fd, std::uint64_t offset,
                             const std::function<void(std::string_view)>& visit);

}  // namespace ci_driver::archive
