#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/results/result.hpp"

// Merges and judges the outcomes of one command's tests.
namespace ci_driver::results {

/// Puts the tries of `earlier` before those of `later`, a newer execution of the same test. A skip
/// does not count as a try.
void prepend_tries(const TestCase& earlier, TestCase& later);

/// Adds an earlier attempt's tests to those of the last. What failed then and passes now is flaky.
/// A test that the last attempt left out, as `pytest --last-failed` does, keeps its outcome.
void merge_attempts(const std::vector<TestCase>& earlier, std::vector<TestCase>& last);

/// Returns why these tests fail their stage: a failure, an unreached test, or too few tests.
/// Returns nothing if they pass.
[[nodiscard]] std::optional<std::string> judge_tests(const std::vector<TestCase>& cases,
                                                     std::size_t min_tests);

/// Returns why the stage fails if fewer than `min_tests` tests ran, and otherwise nothing.
[[nodiscard]] std::optional<std::string> judge_count(std::size_t ran, std::size_t skipped,
                                                     std::size_t min_tests);

/// Whether anything in the cell failed, even if a retry or `allow-failure` then let it pass.
[[nodiscard]] bool shows_a_failure(const Result& result);

}  // namespace ci_driver::results
