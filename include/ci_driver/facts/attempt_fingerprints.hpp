#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::facts {

/// The fingerprints, with their parts, that the attempts of a run are recorded under.
class AttemptFingerprints {
public:
  /// A fingerprint, and the blobs that its parts name.
  struct Listed {
    Fingerprint fingerprint;
    Blobs blobs;
  };

  /// Gives no fingerprint any parts.
  AttemptFingerprints() = default;
  /// Lists what `cells` read in `snapshot`. That includes files that git ignores, so it must be
  /// made before any cell starts. `inherited` are the user's variables, if the cells inherit them.
  /// After an error, the fingerprints just have no parts.
  AttemptFingerprints(const matrix::Matrix& matrix, const plan::Plan& plan,
                      const std::vector<std::size_t>& cells, Snapshot& snapshot,
                      const fs::path& home, const std::optional<StringMap>& inherited);

  /// The fingerprint of a finished cell, with the packages that it had installed. It has no parts
  /// unless the cell's files and definition were as planned. Threads may call it at once.
  [[nodiscard]] Listed of(const results::Result& result) const;

private:
  std::map<std::string, Fingerprint> m_by_cell;
  Blobs m_blobs;
};

}  // namespace ci_driver::facts
