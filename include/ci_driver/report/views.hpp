#pragma once

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/report/report.hpp"

namespace ci_driver::report {

/// A row for each cell that was not simply skipped, or with `verbose` for every cell.
[[nodiscard]] std::string render_table(const Verdict& verdict, const Painter& paint, bool verbose);
/// Each thing that went wrong, once, with the command that reproduces it.
[[nodiscard]] std::string render_failures(const Verdict& verdict, const Findings& findings,
                                          const Painter& paint);
/// Those two, the other findings, and last "The gate is red: 2 passed, 1 failed".
[[nodiscard]] std::string render_text(const Report& report, const Painter& paint, bool verbose);

/// "2 passed, 1 failed"
[[nodiscard]] std::string describe_totals(const Verdict& verdict);

[[nodiscard]] std::string to_json(const Verdict& verdict);
[[nodiscard]] std::string to_json(const Report& report);

}  // namespace ci_driver::report
