#include "ci_driver/facts/attempt_fingerprints.hpp"

#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/facts/environment_part.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "inputs.hpp"

namespace ci_driver::facts {
namespace {

/// Uses up the snapshot's listings, or hashes its files again if it has none.
std::pair<Strings, plan::TreeListings> take_listings(const matrix::Matrix& matrix,
                                                     Snapshot& snapshot) {
  if (auto listings = std::exchange(snapshot.listings, std::nullopt)) {
    return {snapshot.digests, std::move(*listings)};
  }
  const Checkout& checkout = snapshot.checkout.value();
  plan::TreeListings listings;
  Inputs inputs =
      read_inputs(matrix, Tree(checkout, snapshot.workspace), snapshot.input_sets,
                  checkout.status ? std::optional(Patterns()) : std::nullopt, &listings);
  return {std::move(inputs.digests), std::move(listings)};
}

}  // namespace

AttemptFingerprints::AttemptFingerprints(const matrix::Matrix& matrix, const plan::Plan& plan,
                                         const std::vector<std::size_t>& cells, Snapshot& snapshot,
                                         const fs::path& home,
                                         const std::optional<StringMap>& inherited) {
  if (!snapshot.checkout) {
    return;
  }
  try {
    auto [digests, listings] = take_listings(matrix, snapshot);
    plan::FingerprintLister lister(matrix, plan.eval_context(), snapshot.input_sets,
                                   std::move(digests), plan.resolved_wheels, std::move(listings));
    std::optional<FingerprintPart> environment;
    if (inherited) {
      ensure_environment_key(home);
      environment = list_environment(home, *inherited, lister.blobs());
    }
    for (const std::size_t cell : cells) {
      Fingerprint& fingerprint = m_by_cell[matrix.cells[cell].id] = lister.of(cell);
      if (environment) {
        fingerprint.parts.push_back(*environment);
      }
    }
    m_blobs = std::move(lister.blobs());
  } catch (const std::runtime_error& error) {
    log::debug("the attempts will be recorded without the parts of their fingerprints: {}",
               error.what());
  }
}

AttemptFingerprints::Listed AttemptFingerprints::of(const results::Result& result) const {
  const auto found = m_by_cell.find(result.cell);
  if (found == m_by_cell.end() || found->second.digest != result.later_fingerprint()) {
    return {{result.later_fingerprint().value_or("")}, {}};
  }
  Strings listings;
  std::ranges::transform(found->second.parts, std::back_inserter(listings),
                         &FingerprintPart::digest);
  Listed listed{found->second, blobs_of(listings, m_blobs)};

  Listing installed;
  for (const results::Package& package : result.packages) {
    installed.add(package.name, package.version + " " + package.sha256);
  }
  if (!installed.empty()) {
    listed.fingerprint.parts.push_back(
        {PartKind::packages, std::string(k_installed_part), installed.save(listed.blobs)});
  }
  return listed;
}

}  // namespace ci_driver::facts
