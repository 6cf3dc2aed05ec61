#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/results/journal.hpp"
#include "ci_driver/run/secrets.hpp"
#include "expected_files.hpp"
#include "task.hpp"
#include "trace.hpp"

namespace ci_driver::run {

/// Writes the test runners' plug-ins to the folder that the command's `CI_DRIVER_PLUGINS` names, if
/// it has one, and beside them the tests that it is to run. It starts in `folder`. What Python
/// compiles of them is kept in `bytecode`, for the cell's later commands and runs.
void provide_plugins(const Task& task, const fs::path& folder, const fs::path& bytecode);

/// Collects and judges the tests of one command, over all its tries.
class CommandTests {
public:
  /// `shards` is the job's number of them.
  CommandTests(const Task& task, std::size_t shards, const Secrets& secrets);

  /// Reads what one try left, and fails its `stage` if a report is missing or malformed.
  void add_attempt(const ExpectedFiles& reports, const Trace& trace, results::StageResult& stage);
  /// Why the tests so far fail the stage, if they do.
  [[nodiscard]] std::optional<std::string> judge() const;
  [[nodiscard]] bool has_failures() const;
  /// Whether any test that has failed so far is quarantined.
  [[nodiscard]] bool has_failures_among(const Strings& quarantined) const;
  /// Whether the last try left its reports, and nothing in them or in its journal tells of a test
  /// that crashed, timed out or did not finish, or of a failure that is no test's.
  [[nodiscard]] bool ended_in_order() const;
  /// Whether a plug-in followed each test of the last try.
  [[nodiscard]] bool is_journaled() const { return m_is_journaled; }
  /// Marks the failed tests that are quarantined, or `all` of them.
  void excuse(const Strings& quarantined, bool all);
  [[nodiscard]] const std::optional<results::Deal>& deal() const { return m_deal; }
  /// Adds the tests to `stage`, and in a sharded job their share.
  void move_to(results::StageResult& stage) &&;

private:
  const matrix::Invocation& m_invocation;
  std::size_t m_shards;
  const Secrets& m_secrets;
  std::size_t m_min_tests;
  std::vector<results::TestCase> m_cases;
  Strings m_matched;
  bool m_is_journaled = false;
  /// The last try left no report, or its journal tells of more than failed tests.
  bool m_has_mishap = false;
  std::optional<results::Deal>
      m_deal;  ///< The first try's, as a retry may collect only what failed.
};

}  // namespace ci_driver::run
