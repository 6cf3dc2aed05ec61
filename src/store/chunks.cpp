#include "chunks.hpp"

#include <atomic>
#include <mutex>
#include <numeric>

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/size.hpp"

namespace ci_driver::store {
namespace {

constexpr int k_level = 3;
constexpr std::size_t k_largest_index = 256 * k_mebibyte;

/// A stretch of one file that lies in one chunk.
struct Piece {
  std::size_t node;
  std::uint64_t in_file;
  std::size_t in_chunk;
  std::size_t size;
};

using Chunk = std::vector<Piece>;

std::vector<Chunk> cut(const Index& index) {
  std::vector<Chunk> chunks;
  std::size_t filled = k_chunk_size;
  for (std::size_t node = 0; node < index.size(); ++node) {
    for (std::uint64_t at = 0; at < index[node].size;) {
      if (filled == k_chunk_size) {
        chunks.emplace_back();
        filled = 0;
      }
      const std::size_t size = std::min(index[node].size - at, k_chunk_size - filled);
      chunks.back().push_back({node, at, filled, size});
      filled += size;
      at += size;
    }
  }
  return chunks;
}

std::size_t size_of(const Chunk& chunk) {
  return chunk.back().in_chunk + chunk.back().size;
}

/// Fresh memory for each chunk would cost a page fault for every 4 KiB.
char* scratch(std::size_t size) {
  thread_local std::string buffer;
  buffer.resize(std::max(buffer.size(), size));
  return buffer.data();
}

void read_piece(const fs::path& file, const Piece& piece, char* chunk) {
  const Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  for (std::size_t done = 0; done < piece.size;) {
    const ssize_t count = fd ? ::pread(fd.get(), chunk + piece.in_chunk + done, piece.size - done,
                                       static_cast<off_t>(piece.in_file + done))
                             : -1;
    if (count <= 0) {
      throw InfraError("cannot read {}: {}", file.string(),
                       count == 0 ? "it shrank" : errno_text());
    }
    done += static_cast<std::size_t>(count);
  }
}

/// Writes the pieces of files, in any order. A file's last piece gives it its mode and time.
class FileWriter {
public:
  FileWriter(const Index& index, fs::path folder)
      : m_index(index), m_folder(std::move(folder)), m_written(index.size()) {}

  void write(const Piece& piece, std::string_view chunk) {
    const Node& node = m_index[piece.node];
    const fs::path file = m_folder / std::to_string(piece.node);
    const Fd fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    bool is_good =
        fd && write_at(fd.get(), piece.in_file, chunk.substr(piece.in_chunk, piece.size));
    if (is_good && m_written[piece.node].fetch_add(piece.size) + piece.size == node.size) {
      is_good = ::fchmod(fd.get(), node.mode) == 0 &&
                ::futimens(fd.get(), modified_at(node.modified).data()) == 0;
    }
    if (!is_good) {
      throw InfraError("cannot write {}: {}", file.string(), errno_text());
    }
  }

private:
  const Index& m_index;
  fs::path m_folder;
  std::vector<std::atomic<std::uint64_t>> m_written;
};

}  // namespace

std::string compress_blob(std::string_view plain) {
  thread_local const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  thread_local std::string buffer;
  buffer.resize(std::max(buffer.size(), ZSTD_compressBound(plain.size())));
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, k_level);
  // Libraries repeat one another at a greater distance than this level looks by itself.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  const std::size_t size =
      ZSTD_compress2(context.get(), buffer.data(), buffer.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) {
    throw InfraError("cannot compress: {}", ZSTD_getErrorName(size));
  }
  return buffer.substr(0, size);
}

std::string_view decompress_blob(std::string_view blob, std::size_t size) {
  char* plain = scratch(size);
  if (ZSTD_decompress(plain, size, blob.data(), blob.size()) != size) {
    throw Damaged("a blob does not unpack to its stated size");
  }
  return {plain, size};
}

void for_each_chunk(std::size_t count, const Pace& pace, const std::string& label,
                    const std::function<void(std::size_t)>& work) {
  ProgressBar progress("chunks " + label, pace.shows_progress && count > 1);
  std::mutex mutex;
  std::size_t done = 0;
  in_parallel(count, pace.width, [&](std::size_t i) {
    // A small record is still written: a failure must void the earlier pass, cancelled or not.
    if (count > 1) {
      throw_if_interrupted();
    }
    work(i);
    const std::scoped_lock lock(mutex);
    progress.show(++done, count);
  });
  progress.clear();
}

void pack_chunks(const fs::path& root, const Index& index, Entry& entry, const BlobSink& sink,
                 const Pace& pace) {
  entry.size = std::transform_reduce(index.begin(), index.end(), std::uint64_t{0}, std::plus(),
                                     std::mem_fn(&Node::size));
  if (index.empty() || entry.size > k_largest_tree || index.size() > k_most_nodes) {
    throw InfraError("{} is no file or folder of up to {} and {} names", root.string(),
                     format_size(k_largest_tree), k_most_nodes);
  }
  std::atomic<std::uint64_t> stored = 0;
  const auto keep = [&](std::string_view plain) {
    const std::string blob = compress_blob(plain);
    std::string digest = sha256(blob);
    sink(digest, blob);
    stored += blob.size();
    return digest;
  };
  const std::vector<Chunk> chunks = cut(index);
  entry.chunks.resize(chunks.size());
  for_each_chunk(chunks.size(), pace, "packed", [&](std::size_t i) {
    char* plain = scratch(size_of(chunks[i]));
    for (const Piece& piece : chunks[i]) {
      read_piece(index[piece.node].in(root), piece, plain);
    }
    entry.chunks[i] = keep({plain, size_of(chunks[i])});
  });
  entry.index = keep(encode(index));
  entry.stored_size = stored;
}

std::string_view decompress_index(std::string_view blob) {
  const auto size = ZSTD_getFrameContentSize(blob.data(), blob.size());
  if (size > k_largest_index) {
    throw Damaged("its index is unreadable, or past the limit of {}", format_size(k_largest_index));
  }
  return decompress_blob(blob, size);
}

Index read_index(const Entry& entry, const BlobSource& source) {
  return decode(decompress_index(source(entry.index)));
}

void unpack_chunks(const Entry& entry, const Index& index, const std::vector<std::size_t>& wanted,
                   const fs::path& folder, const BlobSource& source, const Pace& pace) {
  std::vector<Chunk> chunks = cut(index);
  if (chunks.size() != entry.chunks.size()) {
    throw Damaged("its index does not fit its blobs");
  }
  FileWriter writer(index, folder);
  std::vector<bool> is_wanted(index.size());
  for (const std::size_t node : wanted) {
    is_wanted[node] = true;
    if (index[node].size == 0) {
      writer.write({node, 0, 0, 0}, "");
    }
  }
  const auto counts = [&](const Piece& piece) -> bool { return is_wanted[piece.node]; };
  std::vector<std::size_t> needed;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    if (std::ranges::any_of(chunks[i], counts)) {
      needed.push_back(i);
    }
  }
  for_each_chunk(needed.size(), pace, "unpacked", [&](std::size_t turn) {
    const Chunk& chunk = chunks[needed[turn]];
    const std::string_view plain =
        decompress_blob(source(entry.chunks[needed[turn]]), size_of(chunk));
    for (const Piece& piece : chunk) {
      if (counts(piece)) {
        writer.write(piece, plain);
      }
    }
  });
}

}  // namespace ci_driver::store
