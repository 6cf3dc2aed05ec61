#pragma once

#include <cstddef>
#include <vector>

#include "ci_driver/app/refine.hpp"

namespace ci_driver::app {

/// The cells that the plan runs, among those that `selectors` name; with no selector, all that have
/// `reuse-tests` or a need with outputs. Throws a UserError for a selector that names nothing, or a
/// plan of another matrix.
[[nodiscard]] std::vector<std::size_t> cells_to_refine(const matrix::Matrix& matrix,
                                                       const plan::Plan& plan,
                                                       const Strings& selectors);

struct RefineOutcome {
  plan::Plan plan;
  std::vector<std::size_t> left = {};   ///< Those of the request's cells that are still to run.
  std::vector<std::size_t> dealt = {};  ///< Those of them for which a share was written.
  Strings warnings = {};
};

/// `refine_plan`, but if it cannot decide, that is a warning and every cell is left to run.
[[nodiscard]] RefineOutcome refine_cells(const Project& project, const plan::Plan& plan,
                                         const RefineRequest& request);

}  // namespace ci_driver::app
