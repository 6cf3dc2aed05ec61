#include "ci_driver/core/differences.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace ci_driver {
namespace {

/// In a saved fingerprint, this entry stands for the digest. The others are `KIND/NAME`.
constexpr std::string_view k_digest_entry = "digest";

Fingerprint load_fingerprint(const std::string& listing, ListingReader& reader,
                             const BlobSource& source) {
  Fingerprint fingerprint;
  for (const auto& [entry, digest] : reader.read(listing, source)) {
    const std::size_t slash = entry.find('/');
    if (entry == k_digest_entry) {
      fingerprint.digest = digest;
    } else if (const auto kind = k_part_kinds.parse(entry.substr(0, slash))) {
      fingerprint.parts.push_back({*kind, entry.substr(slash + 1), digest});
    }
  }
  return fingerprint;
}

bool adds_or_removes(const Difference& difference) {
  return difference.change != ChangeKind::changed;
}

void sort_by_part(Differences& differences) {
  std::ranges::sort(differences, {}, [](const Difference& difference) {
    return std::tie(difference.part, difference.is_installed, difference.what);
  });
}

/// A stage that was added or removed is one difference, and not one for each of its keys.
void fold_whole_keys(Differences& keys) {
  Strings wholes;
  for (const Difference& key : keys) {
    if (adds_or_removes(key)) {
      wholes.push_back(key.what + ".");
    }
  }
  std::erase_if(keys, [&](const Difference& key) {
    return adds_or_removes(key) && std::ranges::any_of(wholes, [&](const std::string& whole) {
             return key.what.starts_with(whole);
           });
  });
}

/// Compares two fingerprints, and then each of their needs once.
class FingerprintComparer {
public:
  FingerprintComparer(ListingReader& reader, const BlobSource& source)
      : m_reader(reader), m_source(source) {}

  /// The cheap parts come first, to leave a lower limit for the files and the needs.
  std::optional<Differences> compare(const Fingerprint& before, const Fingerprint& after,
                                     std::size_t limit) {
    Differences found = compare_environment(before, after);
    if (before.digest != after.digest) {
      const std::size_t variables = found.size();
      const bool is_within_limit =
          found.size() + 1 < limit && add_definition(before, after, limit, found) &&
          add_files(before, after, limit, found) && add_needs(before, after, limit, found);
      if (!is_within_limit) {
        return std::nullopt;
      }
      if (found.size() == variables) {
        found.push_back(hidden_difference(before, after));
      }
    }
    sort_by_part(found);
    return count_differences(found) < limit ? std::optional(std::move(found)) : std::nullopt;
  }

private:
  Differences compare_part(const Fingerprint& before, const Fingerprint& after, PartKind kind,
                           std::string_view name = {}) {
    Differences found;
    append(*m_reader.compare(before.listing(kind, name), after.listing(kind, name), m_source), kind,
           found);
    return found;
  }

  static void append(const std::vector<ListingChange>& changes, PartKind kind, Differences& found) {
    for (const ListingChange& change : changes) {
      found.push_back({kind, std::string(change.name), change.kind});
    }
  }

  /// Where no name differs, the same files fall into other groups, as when an area is split.
  /// Failing that, the fingerprints were made by versions of ci-driver that hash differently.
  static Difference hidden_difference(const Fingerprint& before, const Fingerprint& after) {
    const bool is_regrouped = before.listing(PartKind::reads) != after.listing(PartKind::reads);
    return {PartKind::definition, is_regrouped ? "areas" : "version"};
  }

  Differences compare_environment(const Fingerprint& before, const Fingerprint& after) {
    const auto own = std::ranges::find(after.parts, PartKind::environment, &FingerprintPart::kind);
    if (own == after.parts.end() || before.listing(own->kind, own->name).empty()) {
      return {};
    }
    return compare_part(before, after, own->kind, own->name);
  }

  // These add to `found`, and are false once it would reach `limit`.

  bool add_definition(const Fingerprint& before, const Fingerprint& after, std::size_t limit,
                      Differences& found) {
    Differences keys = compare_part(before, after, PartKind::definition);
    fold_whole_keys(keys);
    std::ranges::move(compare_part(before, after, PartKind::packages), std::back_inserter(keys));
    // An order is bound to differ where an item was added or removed.
    if (std::ranges::none_of(keys, adds_or_removes) &&
        before.listing(PartKind::definition, k_order_part) !=
            after.listing(PartKind::definition, k_order_part) &&
        std::ranges::none_of(compare_part(before, after, PartKind::needs), adds_or_removes)) {
      std::ranges::move(compare_part(before, after, PartKind::definition, k_order_part),
                        std::back_inserter(keys));
    }
    std::ranges::move(keys, std::back_inserter(found));
    return found.size() < limit;
  }

  bool add_files(const Fingerprint& before, const Fingerprint& after, std::size_t limit,
                 Differences& found) {
    const auto* changes =
        m_reader.compare(before.listing(PartKind::reads), after.listing(PartKind::reads), m_source,
                         limit - found.size());
    if (changes) {
      append(*changes, PartKind::reads, found);
    }
    return changes != nullptr;
  }

  bool add_needs(const Fingerprint& before, const Fingerprint& after, std::size_t limit,
                 Differences& found) {
    std::size_t count = found.size();
    for (Difference& need : compare_part(before, after, PartKind::needs)) {
      if (need.change == ChangeKind::changed) {
        const Fingerprint then = need_of(before, need.what);
        const Fingerprint now = need_of(after, need.what);
        if (then.digest == now.digest) {  // As when a cache's stage was renamed.
          continue;
        }
        if (m_compared_needs.insert(need.what).second) {
          auto within = compare(then, now, limit - count - 1);
          if (!within) {
            return false;
          }
          need.within = std::move(*within);
        }
      }
      count += 1 + count_differences(need.within);
      if (count >= limit) {
        return false;
      }
      found.push_back(std::move(need));
    }
    return true;
  }

  Fingerprint need_of(const Fingerprint& dependant, const std::string& need) {
    const StringMap needs = m_reader.read(dependant.listing(PartKind::needs), m_source);
    return load_fingerprint(value_or(needs, need), m_reader, m_source);
  }

  ListingReader& m_reader;
  const BlobSource& m_source;
  std::set<std::string> m_compared_needs;
};

}  // namespace

std::size_t count_differences(const Differences& differences) {
  std::size_t count = differences.size();
  for (const Difference& difference : differences) {
    count += count_differences(difference.within);
  }
  return count;
}

std::string save_fingerprint(const Fingerprint& fingerprint, Blobs& blobs) {
  Listing listing;
  listing.add(k_digest_entry, fingerprint.digest);
  for (const FingerprintPart& part : fingerprint.parts) {
    listing.link(k_part_kinds(part.kind) + "/" + part.name, part.digest);
  }
  return listing.save(blobs);
}

std::optional<Differences> find_differences(const Fingerprint& before, const Fingerprint& after,
                                            ListingReader& reader, const BlobSource& source,
                                            std::size_t limit) {
  return FingerprintComparer(reader, source).compare(before, after, limit);
}

void add_installed_differences(const StringMap& before, const StringMap& after,
                               Differences& differences) {
  if (before.empty() || after.empty()) {
    return;
  }
  std::map<std::string, ChangeKind> changes;
  for (const auto& [name, digest] : before) {
    if (value_or(after, name) != digest) {
      changes[name] = after.contains(name) ? ChangeKind::changed : ChangeKind::removed;
    }
  }
  for (const auto& [name, digest] : after) {
    if (!before.contains(name)) {
      changes[name] = ChangeKind::added;
    }
  }
  for (const Difference& known : differences) {
    if (known.part == PartKind::packages) {
      changes.erase(known.what);
    }
  }
  for (const auto& [name, change] : changes) {
    differences.push_back({PartKind::packages, name, change, {}, true});
  }
  sort_by_part(differences);
}

}  // namespace ci_driver
