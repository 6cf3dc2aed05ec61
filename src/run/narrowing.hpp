#pragma once

#include <vector>

#include "ci_driver/run/choice.hpp"
#include "task.hpp"

namespace ci_driver::run {

/// Keeps those of a stage's tasks that may have a chosen test, and tells each which tests to run.
[[nodiscard]] std::vector<Task> narrow(std::vector<Task> tasks, const StageChoice& choice,
                                       bool deals_patterns);

}  // namespace ci_driver::run
