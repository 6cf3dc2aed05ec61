#include "ci_driver/archive/zip_member.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include <archive.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/handle.hpp"
#include "ci_driver/base/size.hpp"

// libarchive finds a name by visiting the header of every member, which on a server is a request
// for each. So the central directory is read here, and libarchive only unpacks the member. The
// layouts are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.
namespace ci_driver::archive {
namespace {

constexpr std::uint64_t k_longest_field = 0xFFFF;
constexpr std::uint64_t k_largest_directory = std::uint64_t{256} << 20U;
/// A 32-bit field with this value has its real value in a Zip64 record.
constexpr std::uint64_t k_see_zip64 = 0xFFFF'FFFF;

struct Extent {
  std::uint64_t offset;
  std::uint64_t size;
};

[[noreturn]] void reject_zip() {
  throw UserError("it is no zip archive, or a damaged one");
}

std::string_view field_at(std::string_view record, std::size_t at, std::size_t size) {
  if (at > record.size() || size > record.size() - at) {
    reject_zip();
  }
  return record.substr(at, size);
}

std::uint64_t little_endian_at(std::string_view record, std::size_t at, std::size_t size) {
  std::uint64_t number = 0;
  unsigned shift = 0;
  for (const char byte : field_at(record, at, size)) {
    number |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return number;
}

/// Reads as much of `extent` as the archive has.
std::string read_extent(const ByteSource& zip, Extent extent) {
  if (extent.offset >= zip.size || extent.size == 0) {
    return "";
  }
  return zip.read(extent.offset, std::min(extent.size, zip.size - extent.offset));
}

Extent find_central_directory(const ByteSource& zip) {
  constexpr std::size_t end_size = 22;
  constexpr std::size_t locator_size = 20;
  constexpr std::size_t zip64_end_size = 56;
  const std::uint64_t size = std::min(zip.size, locator_size + end_size + k_longest_field);
  const std::string tail = read_extent(zip, {zip.size - size, size});
  const std::size_t end = tail.rfind("PK\5\6");
  if (end == std::string::npos) {
    reject_zip();
  }
  if (end < locator_size || field_at(tail, end - locator_size, 4) != "PK\6\7") {
    return {little_endian_at(tail, end + 16, 4), little_endian_at(tail, end + 12, 4)};
  }
  const std::string zip64_end =
      read_extent(zip, {little_endian_at(tail, end - locator_size + 8, 8), zip64_end_size});
  return {little_endian_at(zip64_end, 48, 8), little_endian_at(zip64_end, 40, 8)};
}

std::string_view find_zip64_field(std::string_view extra_fields) {
  constexpr std::uint64_t zip64_tag = 1;
  std::size_t at = 0;
  while (little_endian_at(extra_fields, at, 2) != zip64_tag) {
    at += 4 + little_endian_at(extra_fields, at + 2, 2);
  }
  return field_at(extra_fields, at + 4, little_endian_at(extra_fields, at + 2, 2));
}

/// Where a member's header starts, and how long its compressed bytes are.
Extent extent_of_member(std::string_view entry, std::string_view extra_fields) {
  // The Zip64 field has only the values that overflowed, in this order.
  std::array values{little_endian_at(entry, 24, 4), little_endian_at(entry, 20, 4),
                    little_endian_at(entry, 42, 4)};
  std::size_t at = 0;
  for (std::uint64_t& value : values) {
    if (value == k_see_zip64) {
      value = little_endian_at(find_zip64_field(extra_fields), at, 8);
      at += 8;
    }
  }
  const auto [size, compressed_size, offset] = values;
  return {offset, compressed_size};
}

std::optional<Extent> find_member(std::string_view directory, std::string_view name) {
  constexpr std::size_t entry_size = 46;
  for (std::size_t at = 0; at < directory.size();) {
    const std::string_view entry = field_at(directory, at, entry_size);
    if (!entry.starts_with("PK\1\2")) {
      reject_zip();
    }
    const std::size_t name_size = little_endian_at(entry, 28, 2);
    const std::size_t extra_size = little_endian_at(entry, 30, 2);
    const std::size_t comment_size = little_endian_at(entry, 32, 2);
    at += entry_size;
    if (field_at(directory, at, name_size) == name) {
      return extent_of_member(entry, field_at(directory, at + name_size, extra_size));
    }
    at += name_size + extra_size + comment_size;
  }
  return std::nullopt;
}

/// Unpacks the member that `bytes` start with. Returns nothing if it is longer than `limit`.
std::optional<std::string> unpack_first_member(std::string_view bytes, std::uint64_t limit) {
  const Handle<::archive, archive_read_free> in(archive_read_new());
  archive_read_support_format_zip_streamable(in.get());
  archive_entry* entry = nullptr;
  if (archive_read_open_memory(in.get(), bytes.data(), bytes.size()) != ARCHIVE_OK ||
      archive_read_next_header(in.get(), &entry) != ARCHIVE_OK) {
    reject_zip();
  }
  std::string content;
  std::array<char, k_longest_field> block{};
  while (const la_ssize_t size = archive_read_data(in.get(), block.data(), block.size())) {
    if (size < 0) {
      reject_zip();
    }
    content.append(block.data(), static_cast<std::size_t>(size));
    if (content.size() > limit) {
      return std::nullopt;
    }
  }
  return content;
}

}  // namespace

std::optional<std::string> read_zip_member(const ByteSource& zip, std::string_view name,
                                           std::uint64_t limit) {
  // A member's header has two fields of any length, and its checksum may follow its bytes.
  constexpr std::uint64_t most_overhead = 3 * k_longest_field;
  const Extent directory = find_central_directory(zip);
  if (directory.size > k_largest_directory || directory.offset > zip.size) {
    reject_zip();
  }
  const std::optional<Extent> member = find_member(read_extent(zip, directory), name);
  if (!member) {
    return std::nullopt;
  }
  std::optional<std::string> content;
  if (member->size <= limit) {
    content = unpack_first_member(read_extent(zip, {member->offset, member->size + most_overhead}),
                                  limit);
  }
  if (!content) {
    throw UserError("its {} is longer than {}", name, format_size(limit));
  }
  return content;
}

}  // namespace ci_driver::archive
