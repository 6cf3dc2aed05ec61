#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing_reader.hpp"

namespace ci_driver {

/// One way in which a fingerprint differs from an earlier one.
struct Difference {
  PartKind part;
  std::string what;  ///< A path, a key or a name.
  ChangeKind change = ChangeKind::changed;
  /// For a need that changed: what differs in it. Empty if an earlier difference lists that
  /// already.
  std::vector<Difference> within = {};
  /// For a package: true if the installed one differs, false if what the matrix asks for does.
  bool is_installed = false;
};

using Differences = std::vector<Difference>;

/// How many differences there are, with those within needs.
[[nodiscard]] std::size_t count_differences(const Differences& differences);

/// Saves a need's fingerprint as a listing, to which a dependant's `needs` part links. The
/// dependant's record can then show what differs in the need, even after the need's own record has
/// gone.
[[nodiscard]] std::string save_fingerprint(const Fingerprint& fingerprint, Blobs& blobs);

/// What differs between two fingerprints that have parts, in the order of `PartKind`. It is never
/// empty if their digests differ. Inherited variables are compared only within one machine.
///
/// Gives nothing once `count_differences` would reach `limit`. Throws as `reader` does.
[[nodiscard]] std::optional<Differences> find_differences(const Fingerprint& before,
                                                          const Fingerprint& after,
                                                          ListingReader& reader,
                                                          const BlobSource& source,
                                                          std::size_t limit = k_no_limit);

/// Adds the packages that two attempts had installed differently, unless `differences` names them
/// already. The maps are their `k_installed_part` listings. If one is empty, that attempt did not
/// get as far as installing, and nothing is added.
void add_installed_differences(const StringMap& before, const StringMap& after,
                               Differences& differences);

}  // namespace ci_driver
