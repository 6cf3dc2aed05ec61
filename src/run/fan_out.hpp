#pragma once

#include <vector>

#include "executor.hpp"

namespace ci_driver::run {

/// Runs the tasks of a step that has `each`, up to `width` at once, and joins their results into
/// the stage's. Each item counts as a test case. The caller sets the result's name.
[[nodiscard]] results::StageResult fan_out(std::vector<Task> tasks, Executor& executor,
                                           const fs::path& workspace, std::size_t width);

/// Whether all items name their JUnit reports by the same patterns, so that no report can be told
/// to be one item's.
[[nodiscard]] bool share_their_reports(const std::vector<Task>& tasks);

/// A command's result as the test case `name`, for where no report has its tests.
[[nodiscard]] results::TestCase as_test_case(const std::string& name,
                                             const results::StageResult& run);

}  // namespace ci_driver::run
