#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ci_driver/app/project.hpp"
#include "ci_driver/app/run.hpp"
#include "ci_driver/areas/evidence.hpp"
#include "ci_driver/areas/proposal.hpp"
#include "ci_driver/areas/views.hpp"

namespace ci_driver::app {

/// Calls `run_cells`, and shows the run.
using ShownRun = std::function<void(const Project&, const plan::Plan&, const RunRequest&)>;

/// Runs the request's cells, or all that this machine can, and watches all that they open. Each
/// runs whole in a clean copy of the checkout, where no earlier build can hide its sources. The
/// request's folder of results is emptied first. Throws Interrupted after a signal.
[[nodiscard]] areas::WatchedRun watch_every_cell(const Project& project, RunRequest request,
                                                 const ShownRun& run);

/// Reads the results anywhere below `folder`. Throws a UserError if none is of a cell of the matrix
/// that was watched in full, or if one is damaged.
[[nodiscard]] areas::WatchedRun read_watched_run(const matrix::Matrix& matrix,
                                                 const fs::path& folder);

/// The commits to replay: `range`, or else the last 100. Empty if there are none. Throws a
/// UserError if `range` is none of this repository.
[[nodiscard]] std::string range_to_replay(const fs::path& workspace,
                                          const std::optional<std::string>& range);

struct ProposedAreas {
  areas::Proposal proposal;
  areas::Saving saving;
};

[[nodiscard]] ProposedAreas propose_areas(const Project& project, const areas::WatchedRun& run,
                                          const std::string& range);

}  // namespace ci_driver::app
