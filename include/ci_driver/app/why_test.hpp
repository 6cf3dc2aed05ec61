#pragma once

#include <string>
#include <vector>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/plan/test_explanation.hpp"

namespace ci_driver::app {

/// Explains the tests of one cell that match `pattern`. Throws a UserError if there are none, or
/// if the outputs of the cell's needs are not known.
[[nodiscard]] std::vector<plan::TestExplanation> explain_tests(const Project& project,
                                                               const std::string& selector,
                                                               const std::string& pattern,
                                                               const PlanRequest& request);

}  // namespace ci_driver::app
