#pragma once

#include <cstddef>
#include <map>

#include "ci_driver/cutoff/keyed_job.hpp"
#include "ci_driver/cutoff/stage_share.hpp"
#include "ci_driver/cutoff/standing.hpp"

// Turns a cell's result into news for its ledger.
namespace ci_driver::cutoff {

/// A cell that has ended.
struct EndedCell {
  const results::Result& result;
  const Strings& step_ids;
  const std::vector<bool>& is_keyed;  ///< For each step.
  std::size_t shard;
  const results::TestLedger& known;  ///< As it was when the cell started.
  Occasion occasion;
};

/// What a keyed stage was to do, and what its plug-in saw.
struct StageRun {
  StageShare share;
  Traces traces = {};
};

/// The failures in the result. They void passes by the test's name alone, so even a run whose
/// inputs are not known can record them.
[[nodiscard]] results::TestLedger failures_of(const EndedCell& cell);

/// Adds the passes and rosters of a cell that ran whole, on the files that `job` has. `runs` go by
/// the step's position.
void add_passes(const EndedCell& cell, KeyedJob& job, const std::map<std::size_t, StageRun>& runs,
                results::TestLedger& news);

}  // namespace ci_driver::cutoff
