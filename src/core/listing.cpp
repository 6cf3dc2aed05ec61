#include "ci_driver/core/listing.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include <xxhash.h>

#include "ci_driver/base/hash.hpp"
#include "listing_blob.hpp"

namespace ci_driver {
namespace {

using listing_blob::Entry;
using listing_blob::Kind;

constexpr std::uint64_t k_mean_chunk_size = 256;

/// A 64-bit digest as the bytes that an entry holds.
class ShortDigest {
public:
  explicit ShortDigest(std::uint64_t number) {
    for (char& byte : m_bytes) {
      byte = static_cast<char>(number >> 56U);
      number <<= 8U;
    }
  }

  static ShortDigest of(std::string_view bytes) {
    return ShortDigest(XXH3_64bits(bytes.data(), bytes.size()));
  }
  static ShortDigest from_hex(std::string_view text) {
    return ShortDigest(parse_unsigned(text, 16).value_or(0));
  }

  [[nodiscard]] std::string_view bytes() const { return {m_bytes.data(), m_bytes.size()}; }
  [[nodiscard]] std::string hex() const { return to_hex(bytes()); }

private:
  std::array<char, listing_blob::k_digest_size> m_bytes{};
};

ShortDigest save_blob(Kind kind, std::string_view entries, Blobs& blobs) {
  std::string bytes = listing_blob::encode(kind, entries);
  const ShortDigest digest = ShortDigest::of(bytes);
  blobs.try_emplace(digest.hex(), std::move(bytes));
  return digest;
}

bool ends_a_chunk(std::string_view name) {
  return XXH3_64bits(name.data(), name.size()) % k_mean_chunk_size == 0;
}

/// `entries` are sorted, have distinct names, and lie one after another in one buffer.
std::string save_in_chunks(Kind kind, const std::vector<Entry>& entries, Blobs& blobs) {
  std::string index;
  const char* start = entries.front().digest.data();
  for (const Entry& entry : entries) {
    const bool is_last = &entry == &entries.back();
    if (!is_last && !ends_a_chunk(entry.name)) {
      continue;
    }
    const char* end = entry.name.data() + entry.name.size() + 1;
    const ShortDigest chunk = save_blob(kind, {start, end}, blobs);
    if (is_last && index.empty()) {
      return chunk.hex();
    }
    listing_blob::append(index, {chunk.bytes(), entry.name});
    start = end;
  }
  return save_blob(Kind::chunks, index, blobs).hex();
}

/// Encodes the entries in the order of their names, with one entry for each name.
std::string sort_and_merge(const std::vector<Entry>& entries) {
  std::map<std::string_view, std::string> digests;
  for (const Entry& entry : entries) {
    if (std::string& joined = digests[entry.name]; !contains(joined, entry.digest)) {
      joined += entry.digest;
    }
  }
  std::string bytes;
  for (const auto& [name, joined] : digests) {
    const ShortDigest merged = ShortDigest::of(joined);
    const bool is_single = joined.size() == listing_blob::k_digest_size;
    listing_blob::append(bytes, {is_single ? std::string_view(joined) : merged.bytes(), name});
  }
  return bytes;
}

}  // namespace

void Listing::add(std::string_view name, std::string_view value) {
  listing_blob::append(m_entries, {ShortDigest::of(value).bytes(), name});
}

void Listing::link(std::string_view name, std::string_view listing) {
  listing_blob::append(m_entries, {ShortDigest::from_hex(listing).bytes(), name});
  m_has_links = true;
}

std::string Listing::save(Blobs& blobs) const {
  const Kind kind = m_has_links ? Kind::links : Kind::values;
  if (empty()) {
    return save_blob(kind, "", blobs).hex();
  }
  const std::vector<Entry> entries = listing_blob::decode_entries(m_entries).value();
  if (std::ranges::adjacent_find(entries, std::greater_equal(), &Entry::name) == entries.end()) {
    return save_in_chunks(kind, entries, blobs);
  }
  const std::string sorted = sort_and_merge(entries);
  return save_in_chunks(kind, listing_blob::decode_entries(sorted).value(), blobs);
}

std::string save_union(const Strings& listings, Blobs& blobs) {
  std::string members;
  for (const std::string& listing : listings) {
    listing_blob::append(members, {ShortDigest::from_hex(listing).bytes(), ""});
  }
  return save_blob(Kind::members, members, blobs).hex();
}

Blobs blobs_of(const Strings& listings, const Blobs& blobs) {
  Blobs wanted;
  Strings pending = listings;
  while (!pending.empty()) {
    const auto found = blobs.find(pending.back());
    pending.pop_back();
    if (found == blobs.end() || !wanted.insert(*found).second) {
      continue;
    }
    if (const auto blob = listing_blob::decode(found->second); blob && blob->kind != Kind::values) {
      for (const Entry& entry : blob->entries) {
        pending.push_back(to_hex(entry.digest));
      }
    }
  }
  return wanted;
}

}  // namespace ci_driver
