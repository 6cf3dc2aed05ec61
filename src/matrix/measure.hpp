#pragma once

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// Evaluates a metric, with the limits that name `platform` most closely. Throws a UserError for a
/// limit that is not a number.
[[nodiscard]] Measure measure_of(const Named<Metric>& named, const Platform& platform,
                                 const expr::Context& context);

/// Parses `5%`. A bare number is refused, since 0.05 could mean either.
[[nodiscard]] std::optional<double> parse_share(std::string_view text);

/// The metric's `better`, or else what its unit or its one limit shows.
[[nodiscard]] Better direction_of(const Metric& metric);

}  // namespace ci_driver::matrix
