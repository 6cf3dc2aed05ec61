#include "ci_driver/archive/compressed.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>
#include <zstd.h>

#include "ci_driver/base/deadline.hpp"

namespace ci_driver::archive {
namespace {

using UnpackedVisitor = std::function<void(std::string_view)>;

constexpr std::size_t k_unpacked_block = 65536;
constexpr int k_deepest_packing = 4;

Handle<::archive, archive_read_free> new_unpacker() {
  Handle<::archive, archive_read_free> in(archive_read_new());
  for (const auto support : {archive_read_support_format_zip, archive_read_support_format_tar,
                             archive_read_support_format_raw, archive_read_support_filter_gzip,
                             archive_read_support_filter_zstd, archive_read_support_filter_xz,
                             archive_read_support_filter_bzip2}) {
    support(in.get());
  }
  return in;
}

/// The content of an archive's current entry, which another archive can be read from.
class EntryBlocks {
public:
  explicit EntryBlocks(::archive* in) : m_in(in) {}

  /// The next block, which stays the next. It is empty at the end.
  std::string_view peek() {
    if (m_next.empty()) {
      const la_ssize_t size = archive_read_data(m_in, m_buffer.data(), m_buffer.size());
      m_next = {m_buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
    }
    return m_next;
  }

  std::string_view take() {
    peek();
    return std::exchange(m_next, {});
  }

  static la_ssize_t on_read(::archive* /*reader*/, void* self, const void** data) {
    const std::string_view block = static_cast<EntryBlocks*>(self)->take();
    *data = block.data();
    return static_cast<la_ssize_t>(block.size());
  }

private:
  ::archive* m_in;
  std::array<char, k_unpacked_block> m_buffer;
  std::string_view m_next;
};

void visit_unpacked(::archive* in, const UnpackedVisitor& visit, int depth) {
  archive_entry* entry = nullptr;
  for (int code = 0;
       (code = archive_read_next_header(in, &entry)) == ARCHIVE_OK || code == ARCHIVE_WARN;) {
    for (const char* name : {archive_entry_pathname(entry), archive_entry_symlink(entry)}) {
      visit(name ? name : "");
    }
    EntryBlocks blocks(in);
    if (depth < k_deepest_packing && is_packed(blocks.peek())) {
      const auto inner = new_unpacker();
      if (archive_read_open(inner.get(), &blocks, nullptr, EntryBlocks::on_read, nullptr) ==
          ARCHIVE_OK) {
        visit_unpacked(inner.get(), visit, depth + 1);
      }
    }
    while (!blocks.peek().empty()) {
      throw_if_interrupted();
      visit(blocks.take());
    }
  }
}

}  // namespace

bool is_compressed(std::string_view start) {
  constexpr std::array signatures{"PK\x03\x04", "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ",
                                  "BZh"};
  return std::ranges::any_of(signatures,
                             [&](const char* signature) { return start.starts_with(signature); });
}

bool is_packed(std::string_view start) {
  constexpr std::size_t tar_signature = 257;
  return is_compressed(start) ||
         start.substr(std::min(tar_signature, start.size())).starts_with("ustar");
}

void for_each_unpacked_block(const fs::path& file, const UnpackedVisitor& visit) {
  const auto in = new_unpacker();
  if (archive_read_open_filename(in.get(), file.c_str(), k_unpacked_block) == ARCHIVE_OK) {
    visit_unpacked(in.get(), visit, 1);
  }
}

void for_each_block_of_frame(int fd, std::uint64_t offset, const UnpackedVisitor& visit) {
  const Handle<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  std::array<char, k_unpacked_block> packed;
  std::array<char, k_unpacked_block> plain;
  ZSTD_inBuffer in{packed.data(), 0, 0};
  for (bool is_drained = true;;) {
    throw_if_interrupted();
    if (is_drained && in.pos == in.size) {
      const ssize_t count = ::pread(fd, packed.data(), packed.size(), static_cast<off_t>(offset));
      if (count <= 0) {
        return;
      }
      in = {packed.data(), static_cast<std::size_t>(count), 0};
      offset += in.size;
    }
    ZSTD_outBuffer out{plain.data(), plain.size(), 0};
    const std::size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    visit({plain.data(), out.pos});
    if (left == 0 || ZSTD_isError(left) != 0) {
      return;
    }
    is_drained = out.pos < out.size;
  }
}

}  // namespace ci_driver::archive
