#pragma once

#include "cell_paths.hpp"
#include "ci_driver/inputs/members.hpp"
#include "ci_driver/inputs/shared_inputs.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// Looks after a cell's outputs, or its cache, from before its stages until they are kept. However
/// the cell ends, what its stages left there is entered in its ledger.
class Production {
public:
  /// Clears the paths of the outputs or the cache, unless part of the cell is to run on what is
  /// there, so that no earlier file is taken for this run's. The files of `needs` stay.
  Production(const Run& run, const CellRef& cell, const CellPaths& paths,
             inputs::SharedInputs& shared, std::vector<const inputs::Placement*> needs);

  /// Packs the outputs of a cell that passed, saves their manifest, and returns their digest.
  /// Throws a UserError if they are missing or hold a secret.
  [[nodiscard]] std::string keep_outputs(const StringMap& values, const Secrets& secrets,
                                         RunObserver& observer);
  /// Prepares the cache's tree for storing under `key`. Throws a UserError if it is missing or
  /// holds a secret.
  void finish_cache(const Secrets& secrets, const std::string& key);

private:
  [[nodiscard]] inputs::Products products() const;

  const matrix::Matrix& m_matrix;
  CellRef m_cell;
  const CellPaths& m_paths;
  inputs::SharedInputs& m_shared;
  inputs::Site m_site;
  inputs::Placement m_placement;
  std::int64_t m_started;
};

}  // namespace ci_driver::run
