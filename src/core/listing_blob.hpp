#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The stored form of listings. A blob is a version byte, a kind byte and entries. An entry is a
/// digest of eight bytes, a name and a NUL.
namespace ci_driver::listing_blob {

inline constexpr char k_version = '1';
inline constexpr std::size_t k_digest_size = 8;

enum class Kind : char {
  values = 'v',   ///< Sorted names, with the digests of their values.
  links = 'l',    ///< Sorted names, with the digests of other listings.
  chunks = 'c',   ///< The last name of each chunk of a long listing, with that chunk's digest.
  members = 'u',  ///< The digests of the listings of a union, without names.
};

struct Entry {
  std::string_view digest;  ///< Raw bytes.
  std::string_view name;

  bool operator==(const Entry&) const = default;
};

/// It points into the bytes that it was decoded from.
struct Blob {
  Kind kind;
  std::vector<Entry> entries;
};

void append(std::string& bytes, const Entry& entry);
/// Decodes what `append` wrote. Nothing if the last entry is cut short.
[[nodiscard]] std::optional<std::vector<Entry>> decode_entries(std::string_view bytes);

[[nodiscard]] std::string encode(Kind kind, std::string_view entries);
/// Nothing for a damaged blob, or one of another version.
[[nodiscard]] std::optional<Blob> decode(std::string_view bytes);

}  // namespace ci_driver::listing_blob
