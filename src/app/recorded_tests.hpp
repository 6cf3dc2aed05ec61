#pragma once

#include <vector>

#include "ci_driver/analysis/test_health.hpp"
#include "ci_driver/app/project.hpp"
#include "ci_driver/history/history.hpp"

// What the users of the history's analyses share.
namespace ci_driver::app {

/// The scope whose measurements make a metric's level: the default branch's, or locally this
/// machine's.
[[nodiscard]] std::string scope_of_levels(const Project& project);

/// The shards among which ci-driver deals items, as `analysis::find_trends` takes them.
[[nodiscard]] Strings dealt_cells(const matrix::Matrix& matrix);

/// Those of the `recorded` cells that are `job`, or one of its shards.
[[nodiscard]] Strings recorded_cells_of(const CellId& job, const Strings& recorded);

/// Each cell's latest `count` attempts that are evidence.
[[nodiscard]] std::vector<const analysis::AttemptSummary*> latest_evidence(
    const analysis::Summaries& attempts, std::size_t count);

/// Judges the tests of the jobs that `cells` belong to, with all their shards.
[[nodiscard]] std::vector<analysis::TestHealth> read_test_health(const Project& project,
                                                                 history::History& history,
                                                                 const Strings& cells);

}  // namespace ci_driver::app
