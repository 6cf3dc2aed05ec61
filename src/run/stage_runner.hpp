#pragma once

#include "executor.hpp"

namespace ci_driver::run {

/// The stem of a stage's files: `03-unit-tests`.
[[nodiscard]] std::string file_stem(std::size_t number, std::string_view name);

/// What a step comes to for these items. `stem` names its files.
[[nodiscard]] std::vector<Task> tasks_of(const matrix::Step& step,
                                         const std::vector<matrix::Item>& items,
                                         const std::string& stem, const CellSetup& setup);

/// Runs `work` as the stage `name`, and tells the observer of its start and end.
[[nodiscard]] results::StageResult observe_stage(const std::string& name, const CellSetup& setup,
                                                 RunObserver& observer,
                                                 const std::function<results::StageResult()>& work);

/// Runs a step that applies: its one command, or one for each item.
[[nodiscard]] results::StageResult run_step(const matrix::Step& step, const std::string& stem,
                                            CellSetup& setup, Executor& executor,
                                            results::Result& result);

}  // namespace ci_driver::run
