#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/results/result.hpp"

// Which failures a quarantine may excuse. `patterns` are those in force for the cell.
namespace ci_driver::results {

/// Whether a pattern matches the test, or the item of `each` that it belongs to.
[[nodiscard]] bool is_quarantined(const Strings& patterns, const TestCase& test);

/// The tests that the result excuses, although the patterns no longer cover them.
[[nodiscard]] Strings lapsed_excuses(const Strings& patterns, const Result& result);

/// Whether a line of a test runner's output, or of a test's message, tells of a test that crashed,
/// timed out or could not start, or that the runner stopped early or failed by itself.
[[nodiscard]] bool tells_of_abnormal_end(std::string_view line);

/// What a test runner's output says of how its tests ended.
struct Endings {
  bool has_abnormal_end = false;
  bool has_ctest_started = false;
  bool has_ctest_finished = false;  ///< CTest has counted up to its last test.
};

[[nodiscard]] Endings endings_in_log(const fs::path& log, std::size_t start);

}  // namespace ci_driver::results
