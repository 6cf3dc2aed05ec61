#pragma once

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// Evaluates a metric, with the limits that name `platform` most closely. Throws a UserError for a
/// limit that is not a number.
[[nodiscard]] Measure measure_of(const Named<Metric>& named, const Platform& platform,
                                 const expr::Context& context);

}  // namespace ci_driver::matrix
