#pragma once

#include <string>

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::plan {

/// A heading, a row for each cell, and the totals.
[[nodiscard]] std::string render_table(const Plan& plan, const Painter& paint);

/// The same for a step summary, with the warnings and a graph of the jobs.
[[nodiscard]] std::string render_markdown(const Plan& plan);

/// Seconds as a number of minutes: "7.5", "40".
[[nodiscard]] std::string format_minutes(double seconds);

}  // namespace ci_driver::plan
