#pragma once

#include <string>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/core/differences.hpp"

namespace ci_driver::app {

/// Why one test of a stage with `reuse-tests` runs, or does not.
struct TestExplanation {
  std::string cell;
  std::string stage;
  std::string test;
  bool is_reused = false;
  std::string reason = {};
  Differences differs = {};  ///< From its nearest pass.
};

/// Explains the tests of one cell that match `pattern`. Throws a UserError if there are none, or
/// if the outputs of the cell's needs are not known.
[[nodiscard]] std::vector<TestExplanation> explain_tests(const Project& project,
                                                         const std::string& selector,
                                                         const std::string& pattern,
                                                         const PlanRequest& request);

}  // namespace ci_driver::app
