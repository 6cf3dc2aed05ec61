#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "cell_paths.hpp"
#include "cell_watch.hpp"
#include "ci_driver/run/secrets.hpp"
#include "job_timer.hpp"

namespace ci_driver::run {

/// Launches a cell's commands through the CommandRunner, within the job's time. Their output goes,
/// masked, to a log and to the observer. Several threads may launch commands at once.
class Launcher {
public:
  struct Launched {
    results::StageResult stage;  ///< Has its status, reason, time and log.
    process::Outcome outcome;
  };

  Launcher(const CellRef& cell, const CellPaths& paths, const JobTimer& timer, Secrets& secrets,
           CellWatch& watch, const Collaborators& with)
      : m_cell(cell),
        m_paths(paths),
        m_timer(timer),
        m_secrets(secrets),
        m_watch(watch),
        m_commands(with.commands),
        m_observer(with.observer) {}

  /// Runs the command once, and appends its output to the log `name`. `script` is what it has a
  /// shell run.
  [[nodiscard]] Launched launch(process::Command command, const std::string& name,
                                const std::string& label = "", const std::string& script = "");
  /// Why no more commands may start: a signal, the job's timeout, or a broken machine.
  [[nodiscard]] std::optional<std::string> why_stopped() const;

  void before_each_command(std::function<void()> prepare) { m_prepare = std::move(prepare); }
  /// Names the leased GPUs, which are probed again after a command hangs.
  void watch_gpus(gpu::Host host, std::vector<gpu::Device> gpus);
  /// Makes `stage` a fault, and stops the cell, if one of those GPUs no longer answers.
  void check_gpus(results::StageResult& stage);

private:
  process::Outcome run_logged(const process::Command& command, const CommandRef& source,
                              const fs::path& log);

  CellRef m_cell;
  const CellPaths& m_paths;
  const JobTimer& m_timer;
  Secrets& m_secrets;
  CellWatch& m_watch;
  CommandRunner& m_commands;
  RunObserver& m_observer;
  std::function<void()> m_prepare = [] {};
  gpu::Host m_gpu_host;
  std::vector<gpu::Device> m_gpus;
  std::atomic<bool> m_is_machine_broken = false;
};

}  // namespace ci_driver::run
