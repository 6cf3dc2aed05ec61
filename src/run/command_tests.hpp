#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cell_setup.hpp"
#include "ci_driver/results/journal.hpp"
#include "evidence.hpp"

namespace ci_driver::run {

/// Writes the test runners' plug-ins to the folder that the command's `CI_DRIVER_PLUGINS` names, if
/// it has one.
void provide_plugins(const matrix::Invocation& invocation, const fs::path& folder);

/// The tests of one command, over all its attempts.
class CommandTests {
public:
  CommandTests(const CellSetup& setup, const matrix::Invocation& invocation,
               const matrix::Limits& limits);

  /// Reads what an attempt left, and fails its `stage` if a report is amiss.
  void add_attempt(const ExpectedFiles& reports, const Trace& trace, results::StageResult& stage);
  /// Why the tests so far fail the stage, if they do.
  [[nodiscard]] std::optional<std::string> judge() const;
  [[nodiscard]] bool has_failures() const;
  /// Adds the tests to `stage`, and in a sharded job their share.
  void move_to(results::StageResult& stage) &&;

private:
  const CellSetup& m_setup;
  const matrix::Invocation& m_invocation;
  std::size_t m_min_tests;
  std::vector<results::TestCase> m_cases;
  std::optional<results::Deal> m_deal;  ///< The first: a retry may collect only what failed.
};

}  // namespace ci_driver::run
