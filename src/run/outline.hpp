#pragma once

#include <string>
#include <vector>

#include "cell_paths.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::run {

/// How a stage's commands can be told which tests to run.
enum class TestRunner {
  none,
  plugin,     ///< A recipe's plug-in matches names and patterns itself.
  reporting,  ///< The stage has `junit`, and may read names from `CI_DRIVER_TESTS`.
  silent,     ///< Its script reads `CI_DRIVER_TESTS`, but it reports no tests.
};

[[nodiscard]] TestRunner test_runner_of(const matrix::Invocation& invocation);

/// What can be told of a step before its cell runs.
struct StepOutline {
  Strings names;
  std::string id;                ///< From `results::stage_ids`.
  bool applies = false;          ///< If no stage fails.
  bool follows_failure = false;  ///< It applies only after one has failed.
  TestRunner runner = TestRunner::none;
  bool has_items = false;
  Strings items = {};            ///< The labels of its `each`, as the workspace is now.
  bool has_fixed_items = false;  ///< No earlier stage can add to them.

  /// Whether later stages may rest on it. One that runs tests is taken to do nothing else.
  [[nodiscard]] bool prepares() const { return applies && runner == TestRunner::none; }
  [[nodiscard]] bool has_tests() const { return has_items || runner != TestRunner::none; }
};

/// `StepOutline::prepares` for a step that applies.
[[nodiscard]] bool prepares(const matrix::Step& step, const expr::Context& context,
                            const CellPaths& paths);

/// One for each of the cell's steps.
[[nodiscard]] std::vector<StepOutline> outline_of(const matrix::Matrix& matrix,
                                                  const matrix::Cell& cell,
                                                  const expr::Context& context,
                                                  const CellPaths& paths);

}  // namespace ci_driver::run
