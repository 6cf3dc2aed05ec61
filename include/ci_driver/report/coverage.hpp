#pragma once

#include <set>

#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/baseline.hpp"
#include "ci_driver/results/coverage.hpp"

namespace ci_driver::report {

/// The coverage of lines, functions and branches, in that order.
using Totals = std::array<results::Ratio, 3>;
using Stretches = plan::Lines::mapped_type;

struct FileFigures {
  std::string path;
  results::Ratio lines;
  /// The ranges of lines that never ran. A range continues across lines that have no code.
  Stretches uncovered;
};

struct CoverageFindings {
  Totals totals;
  /// This run's totals and the baseline's, over only the cells that both measured, so that a
  /// skipped cell does not look like a loss.
  std::optional<std::pair<Totals, Totals>> against_baseline;
  bool is_compared_in_part = false;
  std::vector<FileFigures> files;

  /// The coverage of the changed lines; nothing if it is unknown which lines changed.
  std::optional<results::Ratio> changed;
  std::vector<FileFigures> changed_files;
  /// Changed files that no report mentions, although other files of their kind are measured.
  Strings unmeasured;

  Strings reused_results;  ///< The reused cells whose coverage is counted.
  Strings absent;          ///< The cells that measure coverage, and gave none.
  /// The cells whose coverage is left out of the figures, because their job reused tests.
  Strings with_reused_tests;
  /// The thresholds that those tests, had they run, might have decided either way: "changed-lines".
  Strings not_judged;
  Strings problems;  ///< These turn the gate red.
  Strings notes;

  /// The change of one of the Totals from the baseline, in percentage points.
  [[nodiscard]] std::optional<double> change(std::size_t figure) const;
};

/// The jobs, without their shards, of which a shard reused tests and so has only partial coverage.
[[nodiscard]] std::set<CellId> jobs_with_partial_coverage(const Verdict& verdict);

/// Merges the cells' coverage and judges it by the plan's thresholds. The baseline stands in for
/// cells that gave none, or only a part. Returns nothing if no cell gave coverage and none was
/// expected to.
[[nodiscard]] std::optional<CoverageFindings> examine_coverage(const Verdict& verdict,
                                                               const plan::Plan& plan,
                                                               const results::Baseline* baseline);

/// "87.5%", never rounded up to 100% or down to 0%; or "not measured".
[[nodiscard]] std::string format_percent(const results::Ratio& ratio);
/// "3, 7-12"
[[nodiscard]] std::string format_stretches(const Stretches& stretches, std::size_t most);

}  // namespace ci_driver::report
