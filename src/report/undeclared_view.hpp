#pragma once

#include <cstddef>
#include <string>

#include "ci_driver/base/json.hpp"
#include "ci_driver/report/undeclared.hpp"

namespace ci_driver::report {

/// Who reads a Markdown report. A comment interrupts people, so it says less.
enum class Audience { step_summary, comment };

/// The values of templates/report/summary.md that tell what was observed.
[[nodiscard]] Json observed_values(const ObservedFindings& findings, Audience audience,
                                   std::size_t most);

/// The groups for the page, with long lists cut short.
[[nodiscard]] Json page_data_of(const std::vector<Undeclared>& groups);

}  // namespace ci_driver::report
