#pragma once

#include "ci_driver/matrix/step.hpp"
#include "ci_driver/results/result.hpp"
#include "trace.hpp"

namespace ci_driver::run {

/// Measures a command's time, a file's size or a number in its output. Throws a UserError if the
/// file or the number is not there.
[[nodiscard]] results::Metric take_measure(const matrix::Measure& measure, const Trace& trace);

}  // namespace ci_driver::run
