#pragma once

#include <cstddef>
#include <vector>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

struct RefineRequest {
  std::vector<std::size_t> cells;  ///< Those to decide. Their needs have ended.
  fs::path results;  ///< Has the results and manifests of the needs that ran, at any depth.
  /// Gets a result folder for each cell that is cut off, with its packed outputs if a dependant is
  /// to run, and a folder with the share of each shard that is left.
  fs::path out;
};

/// The second planning step. Returns the plan with a forecast for each of those cells, in which
/// the ones that are cut off are reused.
[[nodiscard]] plan::Plan refine_plan(const Project& project, const plan::Plan& plan,
                                     const RefineRequest& request);

/// The same for every cell whose needs' outputs are known already. It writes nothing.
[[nodiscard]] plan::Plan forecast_plan(const Project& project, const plan::Plan& plan);

}  // namespace ci_driver::app
