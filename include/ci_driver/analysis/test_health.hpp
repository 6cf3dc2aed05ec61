#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::analysis {

/// A test is judged by its latest runs, so that one which was mended long ago is no longer flaky.
inline constexpr std::size_t k_runs_judged = 50;

enum class TestState { broken, flaky, passing, skipped };
inline constexpr Names<TestState, 4> k_test_states{{"broken", "flaky", "passing", "skipped"}};

/// The failures with which a test's record ends.
struct Streak {
  std::string commit;  ///< Of the first of them.
  std::size_t runs = 0;
  bool may_be_longer = false;  ///< Older attempts were not read.
};

struct TestHealth {
  results::TestId id;  ///< Without a name, it stands for a stage that reports no tests.
  std::string target;  ///< Of the GPU that it last ran on, if any.
  std::string item = {};
  std::string plain_name = {};  ///< As in a `results::TestCase`.
  bool is_retried_stage = false;
  TestState state = TestState::skipped;
  /// A letter for each run that is judged, oldest first: `p` passed, `f` failed, and `k` failed on
  /// inputs on which it also passed.
  std::string runs = {};
  double seconds = 0;  ///< The median of its passes.
  double last_run = 0;
  std::string message = {};  ///< The first line of its last failure's.
  std::optional<Streak> streak = {};
  std::optional<Streak> streak_on_main = {};

  [[nodiscard]] std::size_t flakes() const;
  [[nodiscard]] std::size_t failures() const;
  [[nodiscard]] std::size_t passes_in_a_row() const;
  /// Whether it has flaked, and is not failing so steadily that it may be broken besides.
  [[nodiscard]] bool looks_flaky() const;
};

/// Judges the tests that a job still has on one platform. `attempts` are those of all its shards,
/// and are all evidence. `main` is the default branch's scope.
[[nodiscard]] std::vector<TestHealth> judge_health(const std::vector<AttemptTests>& attempts,
                                                   const std::string& main, bool has_older);

/// How long each test usually takes, by its latest runs.
[[nodiscard]] Durations usual_durations(const std::vector<AttemptTests>& attempts);

}  // namespace ci_driver::analysis
