#pragma once

#include <atomic>
#include <string>

#include "cell_setup.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {

class CommandTests;

/// A command to run, with its retries.
struct Task {
  matrix::Invocation invocation;
  matrix::Limits limits;
  std::string name;   ///< For its log and other files; unique in the cell.
  std::string label;  ///< Before each line of its output, where others run beside it.
};

/// Runs a cell's commands and judges what they leave. Its functions may run side by side.
class Executor {
public:
  Executor(CellSetup& setup, const Collaborators& with)
      : m_setup(setup), m_commands(with.commands), m_observer(with.observer) {}

  /// Runs the task, with retries. The caller sets the result's name.
  [[nodiscard]] results::StageResult run(const Task& task);
  /// A command of the driver's own, such as pip.
  [[nodiscard]] results::StageResult run(const Strings& arguments, const std::string& name);

  /// Why no more commands may start: a signal, the job's timeout, or a broken machine.
  [[nodiscard]] std::optional<std::string> why_stopped() const;
  /// What remains of the job's timeout, if it has one. Zero once it has passed.
  [[nodiscard]] std::optional<Duration> time_left() const;
  /// Leaves a wait in the GPU's queue out of the job's timeout.
  void discount(Duration waited) { m_waited += waited; }

private:
  struct Launched {
    results::StageResult stage;  ///< With its status, reason, time and log.
    process::Outcome outcome;
  };

  Launched launch(process::Command command, const std::string& name, const std::string& label);
  results::StageResult attempt(const Task& task, CommandTests& tests);
  void diagnose(results::StageResult& stage, std::size_t log_start);
  void probe_again(results::StageResult& stage);

  CellSetup& m_setup;
  CommandRunner& m_commands;
  RunObserver& m_observer;
  Stopwatch m_clock;
  Duration m_waited{};
  std::atomic<bool> m_machine_broken = false;
};

}  // namespace ci_driver::run
