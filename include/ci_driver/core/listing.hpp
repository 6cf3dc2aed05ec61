#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// The pieces of saved listings, each under the digest of its bytes.
using Blobs = std::map<std::string, std::string>;

/// A set of names, each with a short digest of its value: files, keys of a definition, packages.
/// Comparing two listings names what differs, and no value is ever stored. Listings only explain
/// and never decide, so their digests are quick ones, of 64 bits.
class Listing {
public:
  /// Adds a name and its value. A name that is added again stands for all its distinct values, in
  /// order.
  void add(std::string_view name, std::string_view value);
  /// Adds a name whose value is another saved listing. Each name may be linked only once.
  void link(std::string_view name, std::string_view listing);

  [[nodiscard]] bool empty() const { return m_entries.empty(); }

  /// Adds the listing to `blobs` and returns its digest. A long listing is cut into chunks at
  /// points that depend only on the names' hashes, so that two similar listings share nearly all
  /// their blobs.
  [[nodiscard]] std::string save(Blobs& blobs) const;

private:
  std::string m_entries;  ///< Encoded as in a blob, in the order of adding.
  bool m_has_links = false;
};

/// Saves one listing that has the names of all the saved `listings`, and shares their blobs.
[[nodiscard]] std::string save_union(const Strings& listings, Blobs& blobs);

/// Returns the blobs that are needed to read `listings` and the listings that they link to.
[[nodiscard]] Blobs blobs_of(const Strings& listings, const Blobs& blobs);

}  // namespace ci_driver
