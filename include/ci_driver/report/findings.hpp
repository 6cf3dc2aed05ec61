#pragma once

#include "ci_driver/report/cutoff.hpp"
#include "ci_driver/report/undeclared.hpp"
#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/baseline.hpp"

namespace ci_driver::report {

/// A test or a stage that failed in the same way in one or more cells.
struct Failure {
  std::string name;
  bool is_test = false;
  std::string message;            ///< This and the next two are from the first cell.
  std::string stage;              ///< "stage 'unit' failed: 2 tests failed"
  std::string log;                ///< A file beside the result.
  std::vector<std::size_t> rows;  ///< Positions in the verdict.
  bool is_allowed = true;
  /// The platforms where the same test passed.
  Strings passes_on = {};
  bool is_compiler_error = false;  ///< For a stage: `message` is a compiler's error.
  std::string stage_id = {};       ///< As in a `results::TestId`.
  Strings history = {};            ///< "flaky on gfx950: 7 of its last 50"
};

struct Measurement {
  std::size_t row;
  results::Metric metric;
  std::optional<double> baseline;

  /// The change from the baseline in percent; nothing if the baseline is missing or zero, or the
  /// metric is carried.
  [[nodiscard]] std::optional<double> change() const;
};

/// A runner, or one of its GPUs, that is far worse than its peers.
struct SickMachine {
  std::string runner;
  std::string device;  ///< Empty for the whole runner.
  std::string why;

  bool operator==(const SickMachine&) const = default;
};

struct Spending {
  double gpu_seconds = 0;
  std::size_t spared_cells = 0;  ///< GPU cells that the plan skips or reuses.
  double spared_seconds = 0;     ///< Their GPU time in earlier runs, where it is known.
};

/// The failures, flaky tests and metrics behind a verdict, grouped for a reviewer.
struct Findings {
  std::vector<Failure> failures;  ///< New ones; without a baseline, all.
  std::vector<Failure> known;     ///< The baseline has them too, in each of their cells.
  std::vector<Failure> faults;
  std::vector<Failure> flaky;
  /// The tests that every cell skipped, each with the reason.
  std::vector<std::pair<std::string, std::string>> never_run;
  std::vector<Measurement> metrics;  ///< Those past a limit first, then by their change.
  results::TestCounts tests;
  Spending spending;
  /// The metrics that reused tests left unmeasured, each after its row.
  std::vector<std::pair<std::size_t, std::string>> unmeasured_metrics = {};
  CutoffFindings cutoff = {};
  ObservedFindings observed = {};
  std::vector<Failure> quarantined = {};
  std::vector<SickMachine> sick_machines = {};  ///< Of those on which a cell went wrong.
};

[[nodiscard]] Findings examine(const Verdict& verdict, const results::Baseline* baseline);

/// Says where a failure happened: "only on mi35x (gfx950)", "on cpu, mi325 (gfx942)".
[[nodiscard]] std::string describe_place(const Verdict& verdict, const Failure& failure);
/// "12 GPU minutes spent; 3 GPU cells spared, worth about 40 minutes". Empty if no cell has a GPU.
[[nodiscard]] std::string describe(const Spending& spending);

}  // namespace ci_driver::report
