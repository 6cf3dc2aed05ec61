#pragma once

#include "ci_driver/plan/facts.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/plan/reads.hpp"

namespace ci_driver::plan {

/// Decides what runs. It reads no file, clock or environment: equal inputs give an equal plan.
/// `reads` is for this matrix and these facts. Throws a Mistake for a bad trailer or expression.
[[nodiscard]] Plan make_plan(const matrix::Matrix& matrix, const Facts& facts, Reads& reads);

}  // namespace ci_driver::plan
