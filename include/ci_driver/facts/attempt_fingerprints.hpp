#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/facts/gather.hpp"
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

  /// Reads the tree for `cells`, so it must be made before any of them starts. Of `sources` it uses
  /// the workspace, the matrix's file and the context. `inherited` are a local run's variables.
  /// After an error, the fingerprints just have no parts.
  AttemptFingerprints(const matrix::Matrix& matrix, const plan::Plan& plan,
                      const std::vector<std::size_t>& cells, const Sources& sources,
                      const fs::path& home, const StringMap& inherited);

  /// The fingerprint of a finished cell, with the packages that it had installed. It has no parts
  /// unless the cell's files and definition were as planned. Threads may call it at once.
  [[nodiscard]] Listed of(const results::Result& result) const;

private:
  std::map<std::string, Fingerprint> m_by_cell;
  Blobs m_blobs;
};

}  // namespace ci_driver::facts
