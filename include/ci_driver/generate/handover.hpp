#pragma once

#include "ci_driver/plan/plan.hpp"

namespace ci_driver::generate {

/// The plan job's outputs: `cells`, which the generated workflows read, and IREE's `enabled-jobs`,
/// `is-pr` and `write-caches`. Throws a Mistake for a plan past one of GitHub's limits.
[[nodiscard]] StringMap step_outputs(const matrix::Matrix& matrix, const plan::Plan& plan,
                                     bool is_pull_request);

}  // namespace ci_driver::generate
