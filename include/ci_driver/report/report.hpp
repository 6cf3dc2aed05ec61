#pragma once

#include "ci_driver/report/coverage.hpp"
#include "ci_driver/report/findings.hpp"

namespace ci_driver::report {

/// The URLs that a report links to. They never come from a plan or a result, since those may be
/// from an untrusted run.
struct Links {
  std::string repository;  ///< `https://github.com/OWNER/REPO`; empty in a local run.
  std::uint64_t run = 0;
  StringMap logs;  ///< By cell.

  /// The URL of a workflow run; empty if there is no repository, or `id` is zero.
  [[nodiscard]] std::string to_run(std::uint64_t id) const;
  /// The URL of the cell's log, or of the run whose pass stands for it; empty if there is none.
  [[nodiscard]] std::string to_log(const Row& row) const;
};

/// Everything that the views show.
struct Report {
  Verdict verdict;
  std::optional<results::Baseline> baseline;
  Findings findings;
  std::optional<CoverageFindings> coverage;
  Links links;
};

/// Decides the gate, including the coverage thresholds, and gathers the findings.
[[nodiscard]] Report make_report(GateInputs gate_inputs, std::optional<results::Baseline> baseline,
                                 Links links);

/// One job, with all its shards, on one platform.
struct GridEntry {
  State state = State::skipped;  ///< The worst state among its shards.
  std::size_t row = 0;           ///< The verdict's row that has that state.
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
/// The name of the cell's job in GitHub's list of checks.
[[nodiscard]] std::string check_name(const plan::PlannedCell& cell);

}  // namespace ci_driver::report
