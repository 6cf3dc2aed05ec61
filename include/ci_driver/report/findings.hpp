#pragma once

#include "ci_driver/report/verdict.hpp"
#include "ci_driver/results/baseline.hpp"

namespace ci_driver::report {

/// A test, or a stage, that went wrong in the same way in one or more cells.
struct Failure {
  std::string name;
  bool is_test = false;
  std::string message;            ///< Of its first cell, as are the next two.
  std::string stage;              ///< "stage 'unit' failed: 2 tests failed"
  std::string log;                ///< A file beside the result.
  std::vector<std::size_t> rows;  ///< Positions in the verdict.
  bool is_allowed = true;
  /// The platforms where the same test passed.
  Strings passes_on = {};
  bool is_compiler_error = false;  ///< Of a stage: then that is its message.
  std::string stage_id = {};       ///< As in a `results::TestId`.
};

struct Measurement {
  std::size_t row;
  results::Metric metric;
  std::optional<double> baseline;

  /// In percent.
  [[nodiscard]] std::optional<double> change() const;
};

struct Spending {
  double gpu_seconds = 0;
  std::size_t spared_cells = 0;  ///< On GPUs: untouched, or reused.
  double spared_seconds = 0;     ///< For those that have a known time.
};

/// What a reviewer wants to know of a verdict.
struct Findings {
  std::vector<Failure> failures;  ///< All, if there is no baseline.
  std::vector<Failure> known;     ///< The baseline has them too, in each of their cells.
  std::vector<Failure> faults;
  std::vector<Failure> flaky;
  /// The tests that ran nowhere, each with why.
  std::vector<std::pair<std::string, std::string>> never_run;
  std::vector<Measurement> metrics;  ///< Those past a limit first, then by their change.
  results::TestCounts tests;
  Spending spending;
};

[[nodiscard]] Findings examine(const Verdict& verdict, const results::Baseline* baseline);

/// "only on mi35x (gfx950)", "on cpu and mi325 (gfx942)"
[[nodiscard]] std::string describe_place(const Verdict& verdict, const Failure& failure);
/// "12m of GPU time; 3 GPU cells spared, about 40m". Empty for a matrix with no GPU.
[[nodiscard]] std::string describe(const Spending& spending);

}  // namespace ci_driver::report
