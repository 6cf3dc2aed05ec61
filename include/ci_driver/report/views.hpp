#pragma once

#include <string>

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/report/verdict.hpp"

namespace ci_driver::report {

/// A row for each cell that was not simply skipped, or with `verbose` for every cell.
[[nodiscard]] std::string render_table(const Verdict& verdict, const Painter& paint, bool verbose);

/// What went wrong in each cell, ending with the command that reproduces it.
[[nodiscard]] std::string render_failures(const Verdict& verdict, const Painter& paint);

/// "The gate is red: 2 passed, 1 failed", after its other problems.
[[nodiscard]] std::string render_gate(const Verdict& verdict, const Painter& paint);

/// All three, for a step summary.
[[nodiscard]] std::string render_markdown(const Verdict& verdict);

[[nodiscard]] std::string to_json(const Verdict& verdict);

}  // namespace ci_driver::report
