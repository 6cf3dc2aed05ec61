#pragma once

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/report/report.hpp"

namespace ci_driver::report {

/// How many items of a list the terminal shows, unless it is asked for more.
inline constexpr std::size_t k_most_shown = 10;

/// Renders a table of the cells. Skipped cells are listed only if `verbose`.
[[nodiscard]] std::string render_table(const Verdict& verdict, const Painter& paint, bool verbose);
/// Renders each failure once, with the command that reproduces it.
[[nodiscard]] std::string render_failures(const Verdict& verdict, const Findings& findings,
                                          const Painter& paint);
/// Renders what early cutoff saved, what it missed, and the builds that defeat it.
[[nodiscard]] std::string render_cutoff(const Verdict& verdict, const CutoffFindings& cutoff,
                                        const Painter& paint);
struct Verbosity {
  bool verbose = false;  ///< Adds the skipped cells, and shows long lists whole.
  bool quiet = false;    ///< Leaves out what observing the cells showed.
};

/// The part of `findings` that a terminal shows at this verbosity.
[[nodiscard]] ObservedFindings shown_at(const ObservedFindings& findings, Verbosity verbosity);

/// Renders the table, the failures, the other findings, and a last line such as "The gate is red: 2
/// passed, 1 failed".
[[nodiscard]] std::string render_text(const Report& report, const Painter& paint,
                                      Verbosity verbosity);

/// "2 passed, 1 failed"
[[nodiscard]] std::string describe_totals(const Verdict& verdict);

[[nodiscard]] std::string to_json(const Verdict& verdict);
[[nodiscard]] std::string to_json(const Report& report);

[[nodiscard]] std::string render_quarantined(const Verdict& verdict, const Findings& findings,
                                             const Painter& paint);

}  // namespace ci_driver::report
