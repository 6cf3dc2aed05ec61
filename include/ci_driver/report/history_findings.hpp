#pragma once

#include <string>
#include <vector>

#include "ci_driver/analysis/runner_health.hpp"
#include "ci_driver/analysis/test_health.hpp"
#include "ci_driver/report/report.hpp"

namespace ci_driver::report {

/// What the history says of the cells in which something went wrong.
struct RecentHistory {
  std::vector<analysis::TestHealth> tests;
  analysis::RunnerHealth machines;
  std::string default_branch;
};

/// The cells that the history is worth reading for.
[[nodiscard]] Strings troubled_cells(const Report& report);

/// Adds notes to the findings, and never touches the verdict. `runners` has, by cell, the runner
/// that GitHub gave it, for a cell that left no result.
void add_history(const RecentHistory& history, const StringMap& runners, Report& report);

/// "flaky on gfx950: 7 of its last 50", "failing on main since 1b8a728ae8".
[[nodiscard]] Strings notes_on(const analysis::TestHealth& test, const std::string& default_branch);

}  // namespace ci_driver::report
