#pragma once

#include "ci_driver/inputs/cache.hpp"
#include "outputs.hpp"
#include "shared_state.hpp"

namespace ci_driver::run {

/// A cell's outputs, or its cache, from before its stages until they are kept. However the cell
/// ends, what its stages left there is noted as theirs.
class Production {
public:
  /// Unless `--stage` narrows the cell, it clears their places, so that nothing earlier can pass
  /// for this run's. What `needs` brought stays.
  Production(const CellSetup& setup, SharedState& shared,
             std::vector<const inputs::Placement*> needs);

  /// Packs the outputs of a cell that passed, and gives their digest. Throws a UserError if they
  /// are missing or hold a secret.
  [[nodiscard]] std::string keep_outputs(RunObserver& observer);
  /// Makes the cache's tree fit to be stored under `key`. Throws likewise.
  void finish_cache(const std::string& key);

private:
  [[nodiscard]] inputs::Products products() const;
  [[nodiscard]] std::vector<archive::Member> members(const inputs::Products& products,
                                                     std::string_view what) const;

  const CellSetup& m_setup;
  SharedState& m_shared;
  inputs::Site m_site;
  inputs::Placement m_placement;
  std::int64_t m_started;
};

}  // namespace ci_driver::run
