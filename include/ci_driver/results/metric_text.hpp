#pragma once

#include <string>

#include "ci_driver/results/result.hpp"

// How every view spells a metric for people.

namespace ci_driver::results {

/// The value without its unit, rounded: "3.4" for seconds, and otherwise to three digits. It never
/// looks equal to a limit that it differs from.
[[nodiscard]] std::string format_value(const Metric& metric);

/// The value with its unit: "3.4 s", "9437184 bytes (9.0 MiB)".
[[nodiscard]] std::string format_quantity(const Metric& metric);

/// The limits with all their digits: "≥ 1, ≤ 2.75". Empty if there are none.
[[nodiscard]] std::string format_limits(const Metric& metric);

/// How it compares with its level: "12.0% above its level of 3.1 s since 1b8a728ae8, where 5% is
/// allowed". Only for a metric that has `max_regression`.
[[nodiscard]] std::string format_against_level(const Metric& metric);

}  // namespace ci_driver::results
