#include "ci_driver/core/listing_reader.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "ci_driver/base/hash.hpp"
#include "listing_blob.hpp"
#include "listing_caches.hpp"

namespace ci_driver {
namespace {

using listing_blob::Blob;
using listing_blob::Entry;
using listing_blob::Kind;

Strings digests_in(const Blob& blob) {
  Strings digests;
  std::ranges::transform(blob.entries, std::back_inserter(digests),
                         [](const Entry& entry) { return to_hex(entry.digest); });
  return digests;
}

/// One saved listing, whose blobs are read as they are needed. A listing that is no union counts as
/// a union of one member, and a short member as its own single chunk.
class SavedListing {
public:
  SavedListing(const std::string& digest, DecodedBlobs& blobs, const BlobSource& source)
      : m_blobs(blobs), m_source(source) {
    if (!digest.empty()) {
      m_members = blob(digest).kind == Kind::members ? digests_in(blob(digest)) : Strings{digest};
    }
  }

  [[nodiscard]] const Blob& blob(const std::string& digest) const {
    return m_blobs.get(digest, m_source);
  }
  [[nodiscard]] const Strings& members() const { return m_members; }

  /// The chunks of all members but those that are `left_out`.
  [[nodiscard]] std::set<std::string> chunks(const Strings& left_out) const {
    std::set<std::string> chunks;
    for (const std::string& member : m_members) {
      if (!has(left_out, member)) {
        const Blob& top = blob(member);
        const Strings own = top.kind == Kind::chunks ? digests_in(top) : Strings{member};
        chunks.insert(own.begin(), own.end());
      }
    }
    return chunks;
  }

  /// Nothing if this listing has `entry` as it is. Otherwise `changed` if it has the name, and
  /// `if_absent` if not. Asking for entries in their order takes one comparison for most.
  [[nodiscard]] std::optional<ChangeKind> compare(const Entry& entry, ChangeKind if_absent) {
    if (!m_next.empty() && m_next.front() == entry) {
      m_next = m_next.subspan(1);
      return std::nullopt;
    }
    ChangeKind kind = if_absent;
    for (const std::string& member : m_members) {
      const std::span<const Entry> rest = seek(member, entry.name);
      if (rest.empty() || rest.front().name != entry.name) {
        continue;
      }
      if (rest.front() == entry) {
        m_next = rest.subspan(1);
        return std::nullopt;
      }
      kind = ChangeKind::changed;
    }
    return kind;
  }

private:
  /// The entries from `name` to the end of the chunk where it is, or would be.
  [[nodiscard]] std::span<const Entry> seek(const std::string& member,
                                            std::string_view name) const {
    const auto from_name = [&](const Blob& sorted) -> std::span<const Entry> {
      return {std::ranges::lower_bound(sorted.entries, name, {}, &Entry::name),
              sorted.entries.end()};
    };
    const Blob& top = blob(member);
    const std::span<const Entry> rest = from_name(top);
    const bool has_chunk = top.kind == Kind::chunks && !rest.empty();
    return has_chunk ? from_name(blob(to_hex(rest.front().digest))) : rest;
  }

  DecodedBlobs& m_blobs;
  const BlobSource& m_source;
  Strings m_members;
  std::span<const Entry> m_next;  ///< What follows the entry that was found last.
};

using ChangesByName = std::map<std::string_view, ChangeKind>;

/// Adds the entries of `one` that `other` lacks, and stops once there are `limit` changes.
void add_lacking(const SavedListing& one, SavedListing& other, ChangeKind if_absent,
                 std::size_t limit, ChangesByName& changes) {
  const std::set<std::string> shared = other.chunks(one.members());
  for (const std::string& chunk : one.chunks(other.members())) {
    if (shared.contains(chunk)) {
      continue;
    }
    for (const Entry& entry : one.blob(chunk).entries) {
      if (changes.size() >= limit) {
        return;
      }
      if (const auto kind = other.compare(entry, if_absent)) {
        changes.emplace(entry.name, *kind);
      }
    }
  }
}

ListingComparison compare_saved(SavedListing before, SavedListing after, std::size_t limit) {
  ChangesByName changes;
  add_lacking(after, before, ChangeKind::added, limit, changes);
  add_lacking(before, after, ChangeKind::removed, limit, changes);
  if (changes.size() >= limit) {
    return {limit};
  }
  std::vector<ListingChange> all;
  std::ranges::transform(changes, std::back_inserter(all), [](const auto& change) {
    return ListingChange{change.first, change.second};
  });
  return {changes.size(), std::move(all)};
}

}  // namespace

struct ListingReader::State {
  DecodedBlobs blobs;
  std::map<std::pair<std::string, std::string>, ListingComparison> comparisons = {};
};

ListingReader::ListingReader(const Blobs& at_hand)
    : m_state(std::make_unique<State>(State{{at_hand}})) {}

ListingReader::~ListingReader() = default;

const std::vector<ListingChange>* ListingReader::compare(const std::string& before,
                                                         const std::string& after,
                                                         const BlobSource& source,
                                                         std::size_t limit) {
  static const std::vector<ListingChange> none;
  if (before == after) {
    return limit > 0 ? &none : nullptr;
  }
  ListingComparison& known = m_state->comparisons[{before, after}];
  if (!known.all && known.at_least < limit) {
    known = compare_saved({before, m_state->blobs, source}, {after, m_state->blobs, source}, limit);
  }
  return known.all && known.at_least < limit ? &*known.all : nullptr;
}

StringMap ListingReader::read(const std::string& listing, const BlobSource& source) {
  const SavedListing saved(listing, m_state->blobs, source);
  StringMap digests;
  for (const std::string& chunk : saved.chunks({})) {
    for (const Entry& entry : saved.blob(chunk).entries) {
      digests.emplace(entry.name, to_hex(entry.digest));
    }
  }
  return digests;
}

}  // namespace ci_driver
