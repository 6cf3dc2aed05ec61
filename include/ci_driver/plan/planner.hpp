#pragma once

#include "ci_driver/plan/facts.hpp"
#include "ci_driver/plan/input_sets.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::plan {

/// Decides what runs. It reads no file, clock or environment: equal inputs give an equal plan.
/// `input_sets` is for this matrix and these facts. Throws a UserError for a bad trailer or
/// expression.
[[nodiscard]] Plan make_plan(const matrix::Matrix& matrix, const Facts& facts,
                             InputSets& input_sets);

}  // namespace ci_driver::plan
