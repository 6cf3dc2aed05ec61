#pragma once

#include <string>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/plan/explanation.hpp"

namespace ci_driver::app {

/// Says how the one cell that `selector` names stands to its nearest pass, in the plan that
/// `request` gives. Throws a UserError if the selector names no cell, or several.
[[nodiscard]] plan::Explanation explain_cell(const Project& project, const std::string& selector,
                                             const PlanRequest& request);

/// The plan that `plan_change` gives, where the reason of a cell that is to run and ran before goes
/// on as `explain_cell` would. Trouble with the history is a warning.
[[nodiscard]] plan::Plan plan_with_reasons(const Project& project, const PlanRequest& request);

}  // namespace ci_driver::app
