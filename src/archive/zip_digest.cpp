#include "ci_driver/archive/zip_digest.hpp"

#include <array>
#include <cstdint>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/tree_limits.hpp"
#include "utf8_locale.hpp"

namespace ci_driver::archive {
namespace {

constexpr std::size_t k_zip_block = std::size_t{64} << 10U;

/// Takes what it reads from `room`. Nothing if that runs out, or the bytes are damaged.
std::optional<std::string> digest_of_entry(::archive* in, archive_entry* entry,
                                           std::uint64_t& room) {
  const char* link = archive_entry_symlink(entry);
  Hasher hash;
  hash.add(fmt::format("{:o}", archive_entry_mode(entry)), link ? link : "");
  std::array<char, k_zip_block> block;
  while (const la_ssize_t read = archive_read_data(in, block.data(), block.size())) {
    throw_if_interrupted();
    const auto size = static_cast<std::size_t>(read);
    if (read < 0 || size > room) {
      return std::nullopt;
    }
    room -= size;
    hash.add_bytes({block.data(), size});
  }
  return hash.hex();
}

}  // namespace

std::optional<std::string> digest_of_zipped_files(const fs::path& zip) {
  const Utf8Locale locale;
  const Handle<::archive, archive_read_free> in(archive_read_new());
  archive_read_support_format_zip_seekable(in.get());
  if (archive_read_open_filename(in.get(), zip.c_str(), k_zip_block) != ARCHIVE_OK) {
    return std::nullopt;
  }
  StringMap files;
  std::uint64_t room = k_largest_tree;
  archive_entry* entry = nullptr;
  for (int code = 0; (code = archive_read_next_header(in.get(), &entry)) != ARCHIVE_EOF;) {
    const char* name = code == ARCHIVE_OK ? archive_entry_pathname(entry) : nullptr;
    if (!name || files.size() == k_most_nodes) {
      return std::nullopt;
    }
    if (std::string_view(name).ends_with('/')) {
      continue;
    }
    const auto digest = digest_of_entry(in.get(), entry, room);
    if (!digest || !files.emplace(name, *digest).second) {
      return std::nullopt;
    }
  }
  Hasher hash;
  for (const auto& [name, digest] : files) {
    hash.add(name, digest);
  }
  return files.empty() ? std::nullopt : std::optional(hash.hex());
}

}  // namespace ci_driver::archive
