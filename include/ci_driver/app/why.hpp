#pragma once

#include <string>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/plan/explanation.hpp"

namespace ci_driver::app {

/// Compares the cell that `selector` names with its nearest pass, in the plan that `request` gives.
/// Throws a UserError if the selector names no cell, or several.
[[nodiscard]] plan::Explanation explain_cell(const Project& project, const std::string& selector,
                                             const PlanRequest& request);

/// Like `plan_run`, but extends the reason of each cell that is to run and ran before with how
/// it differs from its nearest pass. An error in reading the history is only a warning.
[[nodiscard]] plan::Plan plan_with_reasons(const Project& project, const PlanRequest& request);

}  // namespace ci_driver::app
