#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/github/rest.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::app {

/// What GitHub says about the workflow jobs that ran one cell.
struct CellJobs {
  std::string url;          ///< Of the last one's log.
  std::string conclusion;   ///< A failure outweighs a success, and a success outweighs a skip.
  std::string runner = {};  ///< Of the last one.
  /// Nothing for a job that a re-run carried over, which starts before it is created.
  std::optional<double> queue_seconds = {};
};

/// Finds a cell's jobs by their names. A cell that calls a workflow may have several. Returns
/// nothing if it has none.
[[nodiscard]] std::optional<CellJobs> jobs_of_cell(const plan::PlannedCell& cell,
                                                   const std::vector<github::Job>& jobs);

}  // namespace ci_driver::app
