#pragma once

#include <functional>

#include "ci_driver/store/entry.hpp"
#include "ci_driver/store/index.hpp"

namespace ci_driver::store {

// A tree's files are laid end to end and cut into chunks, each compressed by itself. So small files
// compress well together, and large ones are packed, sent and unpacked side by side.

inline constexpr std::size_t k_chunk_size = 8 * k_mebibyte;
inline constexpr std::size_t k_largest_blob = 64 * k_mebibyte;

/// Both are called from several threads. A source gives only bytes that match the digest.
using BlobSink = std::function<void(const std::string& digest, std::string_view bytes)>;
using BlobSource = std::function<std::string(const std::string& digest)>;

/// How many chunks are handled at once, and whether a progress bar shows it.
struct Pace {
  std::size_t width;
  bool shows_progress;
};

[[nodiscard]] std::string compress_blob(std::string_view plain);
/// These throw Damaged. What they return is valid until this thread next packs or unpacks.
[[nodiscard]] std::string_view decompress_blob(std::string_view blob, std::size_t size);
[[nodiscard]] std::string_view decompress_index(std::string_view blob);

/// Calls `work` for each number below `count`. Throws Interrupted.
void for_each_chunk(std::size_t count, const Pace& pace, const std::string& label,
                    const std::function<void(std::size_t)>& work);

/// Fills in the entry's sizes and digests. `index` is what `scan(root)` gave.
void pack_chunks(const fs::path& root, const Index& index, Entry& entry, const BlobSink& sink,
                 const Pace& pace);

[[nodiscard]] Index read_index(const Entry& entry, const BlobSource& source);

/// Writes the files at the positions `wanted`, with their modes and times, into `folder`. Each is
/// named by its position, and must not be there yet.
void unpack_chunks(const Entry& entry, const Index& index, const std::vector<std::size_t>& wanted,
                   const fs::path& folder, const BlobSource& source, const Pace& pace);

}  // namespace ci_driver::store
