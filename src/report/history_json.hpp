#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/report/history_views.hpp"

// The objects that `--json` and the history's page have in common.
namespace ci_driver::report {

[[nodiscard]] Json test_to_json(const TestReport& report, std::size_t test);
[[nodiscard]] Json stale_to_json(const TestReport& report);
[[nodiscard]] Json trend_to_json(const analysis::Trend& trend);
[[nodiscard]] Json machines_to_json(const std::vector<analysis::MachineHealth>& machines,
                                    std::size_t most);

/// The change into a plateau other than the first, in percent. Nothing if it was from zero.
[[nodiscard]] std::optional<double> step_change(const analysis::Trend& trend, std::size_t plateau);
/// Whether that step made the metric worse. Nothing if it is unknown which way is better.
[[nodiscard]] std::optional<bool> is_step_worse(const analysis::Trend& trend, std::size_t plateau);

}  // namespace ci_driver::report
