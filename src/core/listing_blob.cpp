#include "listing_blob.hpp"

#include <array>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::listing_blob {

void append(std::string& bytes, const Entry& entry) {
  bytes.append(entry.digest).append(entry.name.substr(0, entry.name.find('\0'))).push_back('\0');
}

std::optional<std::vector<Entry>> decode_entries(std::string_view bytes) {
  std::vector<Entry> entries;
  while (!bytes.empty()) {
    const std::size_t end = bytes.find('\0', k_digest_size);
    if (end == std::string_view::npos) {
      return std::nullopt;
    }
    entries.push_back(
        {bytes.substr(0, k_digest_size), bytes.substr(k_digest_size, end - k_digest_size)});
    bytes.remove_prefix(end + 1);
  }
  return entries;
}

std::string encode(Kind kind, std::string_view entries) {
  std::string bytes{k_version, static_cast<char>(kind)};
  bytes += entries;
  return bytes;
}

std::optional<Blob> decode(std::string_view bytes) {
  constexpr std::array kinds{Kind::values, Kind::links, Kind::chunks, Kind::members};
  if (bytes.size() < 2 || bytes[0] != k_version || !has(kinds, Kind{bytes[1]})) {
    return std::nullopt;
  }
  auto entries = decode_entries(bytes.substr(2));
  return entries ? std::optional(Blob{Kind{bytes[1]}, std::move(*entries)}) : std::nullopt;
}

}  // namespace ci_driver::listing_blob
