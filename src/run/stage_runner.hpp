#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cell_state.hpp"
#include "executor.hpp"

namespace ci_driver::run {

/// The reason of a result whose status is `skipped`.
inline constexpr std::string_view k_nothing_applies = "none of its stages applied";

/// Runs a cell's steps in order, and adds each to the cell's result as a stage.
class StageRunner {
public:
  StageRunner(const Run& run, const CellRef& cell, const CellPaths& paths,
              CellEnvironment& environment, CellState& state, const Secrets& secrets,
              Launcher& launcher, RunObserver& observer, EarlierPasses& earlier_passes,
              results::Result& result);

  void run_all();

private:
  void run_or_skip(const matrix::Step& step);
  void skip(const matrix::Step& step, const std::string& name, const std::string& reason);
  [[nodiscard]] std::optional<std::string> why_left_out(const matrix::Step& step) const;
  [[nodiscard]] results::StageResult run_commands(const matrix::Step& step, const std::string& name,
                                                  Exports& exports);
  [[nodiscard]] results::StageResult run_tasks(const matrix::Step& step,
                                               const std::vector<Task>& tasks);
  [[nodiscard]] results::StageResult run_share(const matrix::Step& step,
                                               const std::vector<Task>& tasks,
                                               const cutoff::StageShare& share);
  [[nodiscard]] StageTerms terms_of(const matrix::Step& step, const std::string& name) const;
  [[nodiscard]] std::string free_stem(const std::string& name) const;
  void apply(const Exports& exports);
  void refuse_secret_values();
  void restore_folders() const;
  void add_to_result(results::StageResult stage);
  /// Of the step that is next, or running.
  [[nodiscard]] std::size_t position() const { return m_result.stages.size(); }

  const Run& m_run;
  CellRef m_cell;
  const CellPaths& m_paths;
  CellEnvironment& m_environment;
  CellState& m_state;
  const Secrets& m_secrets;
  RunObserver& m_observer;
  EarlierPasses& m_earlier_passes;
  results::Result& m_result;
  const CellChoice* m_choice;
  expr::Context m_context;  ///< It learns how each stage has ended.
  matrix::StepOutcomes m_outcomes;
  StringMap m_values;  ///< Those of the result's outputs, before they were masked.
  Executor m_executor;
};

/// Runs `work` as the stage `name`, and tells the observer of its start and its end.
[[nodiscard]] results::StageResult run_as_stage(const CellRef& cell, const std::string& name,
                                                const Secrets& secrets, RunObserver& observer,
                                                const std::function<results::StageResult()>& work);

}  // namespace ci_driver::run
