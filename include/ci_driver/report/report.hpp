#pragma once

#include "ci_driver/report/coverage.hpp"
#include "ci_driver/report/findings.hpp"

namespace ci_driver::report {

/// Where a reader can go next. These never come from a plan or a result, which may be a stranger's.
struct Links {
  std::string repository;  ///< `https://github.com/OWNER/REPO`; empty on a desk.
  std::uint64_t run = 0;
  StringMap logs;  ///< By cell.

  /// Empty where there is no such page.
  [[nodiscard]] std::string to_run(std::uint64_t id) const;
};

/// All that the views show.
struct Report {
  Verdict verdict;
  std::optional<results::Baseline> baseline;
  Findings findings;
  std::optional<CoverageFindings> coverage;
  Links links;
};

/// Judges the evidence, coverage thresholds included.
[[nodiscard]] Report make_report(GateInputs gate_inputs, std::optional<results::Baseline> baseline,
                                 Links links);

/// One job, with all its shards, on one platform.
struct GridEntry {
  State state = State::skipped;  ///< The worst.
  std::size_t row = 0;           ///< The cell that has it.
  std::size_t shards = 0;
  std::optional<double> seconds = {};  ///< Of the slowest.
  results::TestCounts tests = {};
};

struct Grid {
  struct Line {
    std::string name;  ///< The job, with its axes.
    std::map<std::string, GridEntry> by_platform;
  };

  Strings platforms;
  std::vector<Line> lines;
  /// The jobs that were skipped everywhere, and so have no line.
  Strings idle;
};

[[nodiscard]] Grid grid_of(const Verdict& verdict);
/// What the checks list calls the cell's job.
[[nodiscard]] std::string check_name(const plan::PlannedCell& cell);

}  // namespace ci_driver::report
