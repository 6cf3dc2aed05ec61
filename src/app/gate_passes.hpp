#pragma once

#include "ci_driver/history/passes.hpp"
#include "ci_driver/plan/plan.hpp"

// What the gate asks of the recorded passes.
namespace ci_driver::app {

/// Fetches the earlier results of the plan's reused cells into `folder`. Of a very large plan, it
/// fetches only the first few hundred, all shards, and the needs of cells that may be cut off.
[[nodiscard]] std::vector<results::ResultFolder> fetch_reused_results(const history::Passes& passes,
                                                                      const plan::Plan& plan,
                                                                      const fs::path& folder);

/// One problem for each cell that passed or was reused, and has since failed on the same files in
/// another workspace, or with another folder of results.
[[nodiscard]] Strings find_later_failures(const history::Passes& passes, const plan::Plan& plan,
                                          const std::vector<results::ResultFolder>& results);

}  // namespace ci_driver::app
