#pragma once

#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/baseline.hpp"
#include "ci_driver/results/coverage.hpp"

namespace ci_driver::report {

/// Of lines, functions and branches, in that order.
using Totals = std::array<results::Ratio, 3>;
using Stretches = plan::Lines::mapped_type;

struct FileFigures {
  std::string path;
  results::Ratio lines;
  /// Lines that never ran, joined over those between them that have no code.
  Stretches uncovered;
};

struct CoverageFindings {
  Totals totals;
  /// Both sides over just the cells that both measured, so that a skipped cell is no loss.
  std::optional<std::pair<Totals, Totals>> against_baseline;
  bool is_compared_in_part = false;
  std::vector<FileFigures> files;

  /// Of the changed lines alone. Nothing if those are unknown.
  std::optional<results::Ratio> changed;
  std::vector<FileFigures> changed_files;
  /// Changed files of a kind that is measured, of which no report says anything.
  Strings unmeasured;

  Strings reused_results;  ///< The reused cells whose coverage is counted.
  Strings absent;          ///< The cells that measure coverage, and gave none.
  Strings problems;        ///< These turn the gate red.
  Strings notes;

  /// In points.
  [[nodiscard]] std::optional<double> change(std::size_t figure) const;
};

/// Merges the cells' coverage, and judges it by the plan's thresholds, with the baseline's in place
/// of what is absent. Nothing if no cell gave any, and none owed any.
[[nodiscard]] std::optional<CoverageFindings> examine_coverage(const Verdict& verdict,
                                                               const plan::Plan& plan,
                                                               const results::Baseline* baseline);

/// "87.5%", never rounded up to 100% or down to 0%; or "not measured".
[[nodiscard]] std::string format_percent(const results::Ratio& ratio);
/// "3, 7-12"
[[nodiscard]] std::string format_stretches(const Stretches& stretches, std::size_t most);

}  // namespace ci_driver::report
