#pragma once

#include <string>

#include "cell_environment.hpp"
#include "command_tests.hpp"
#include "coverage_files.hpp"
#include "launcher.hpp"
#include "task.hpp"

namespace ci_driver::run {

/// Runs a cell's tasks and judges what they leave. Several threads may run tasks at once.
class Executor {
public:
  Executor(const matrix::Matrix& matrix, const CellRef& cell, const CellPaths& paths,
           const CellEnvironment& environment, const Secrets& secrets, Launcher& launcher,
           RunObserver& observer)
      : m_cell(cell),
        m_paths(paths),
        m_environment(environment),
        m_secrets(secrets),
        m_launcher(launcher),
        m_observer(observer),
        m_coverage(matrix, cell.definition, paths) {}

  /// Runs the task, with retries. The caller sets the result's name.
  [[nodiscard]] results::StageResult run(const Task& task);
  /// The same, but its tests stay in `tests`.
  [[nodiscard]] results::StageResult try_all(const Task& task, CommandTests& tests);
  /// A file in the folder of the task's plug-ins.
  [[nodiscard]] fs::path plugin_file(const Task& task, std::string_view name) const {
    return m_paths.workspace / task.invocation.dir /
           value_or(task.invocation.env, k_plugins_variable) / name;
  }

  /// An empty collection for the tests of `task`, which must outlive it.
  [[nodiscard]] CommandTests tests_of(const Task& task) const {
    return {task, m_cell.definition.shards(), m_secrets};
  }
  /// Applies the quarantine to the `tests` of reports that the `items` of `task`'s stage share.
  void excuse_shared(const Task& task, const std::vector<results::TestCase>& items,
                     CommandTests& tests);
  /// Why no more tasks may start, if none may.
  [[nodiscard]] std::optional<std::string> why_stopped() const { return m_launcher.why_stopped(); }

private:
  void notify(const Task& task, const std::string& text);
  results::StageResult try_once(const Task& task, CommandTests& tests);
  /// Writes the task's script and plug-ins, and returns the command that runs it.
  [[nodiscard]] process::Command prepare(const Task& task) const;
  /// Adds what the log says went wrong. Only a failure pays for reading the log.
  void explain_failure(const Trace& trace, results::StageResult& stage);

  CellRef m_cell;
  const CellPaths& m_paths;
  const CellEnvironment& m_environment;
  const Secrets& m_secrets;
  Launcher& m_launcher;
  RunObserver& m_observer;
  CoverageFiles m_coverage;
};

}  // namespace ci_driver::run
