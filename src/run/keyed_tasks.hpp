#pragma once

#include <functional>
#include <vector>

#include "ci_driver/cutoff/stage_share.hpp"
#include "executor.hpp"

// Runs what is left of a stage that has `reuse-tests`, and adds the tests that are reused.
namespace ci_driver::run {

using RunItems = std::function<results::StageResult(const std::vector<Task>&)>;

[[nodiscard]] results::StageResult run_keyed_items(std::vector<Task> items,
                                                   const cutoff::StageShare& share,
                                                   const RunItems& run_items);

[[nodiscard]] results::StageResult run_keyed_command(Task task, const cutoff::StageShare& share,
                                                     Executor& executor);

}  // namespace ci_driver::run
