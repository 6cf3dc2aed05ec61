#pragma once

#include <optional>

#include "cell_environment.hpp"
#include "cell_folders.hpp"
#include "cell_inputs.hpp"
#include "cell_state.hpp"
#include "launcher.hpp"
#include "production.hpp"
#include "wheel_installer.hpp"

namespace ci_driver::run {

/// Does the work of one cell: fetches its inputs, leases its GPUs, runs its stages, and keeps its
/// outputs or its cache. It fills in `result` as it goes, and throws what ends the cell early.
class CellRunner {
public:
  CellRunner(const Run& run, const CellRef& cell, const CellPaths& paths, Secrets& secrets,
             const Collaborators& with, inputs::SharedInputs& shared, results::Result& result);

  void run(const CellInputs::RunNeed& run_need);
  /// Puts in the result what the cell has opened, unless `run` got as far as that.
  void finish_watch() { m_watch.finish(m_inputs.opened_by_caches(), m_result); }
  /// Prepares the cell, and calls `visit` while it holds the inputs and the GPUs.
  void visit(const CellInputs::RunNeed& run_need, const Visit& visit);

private:
  [[nodiscard]] store::Claim wait_for_claim(const inputs::Cache& cache);
  [[nodiscard]] bool restore(inputs::Cache& cache);
  [[nodiscard]] bool turns_out_idle() const;
  void give_notices() const;
  void check_machine(bool probes_gpus) const;
  void set_up(const CellInputs::RunNeed& run_need);
  [[nodiscard]] bool go_on(const CellInputs::RunNeed& run_need);
  void start_over(const CellInputs::RunNeed& run_need);
  [[nodiscard]] std::optional<Production> begin_production();
  void run_stages(const gpu::Lease& lease);
  [[nodiscard]] process::Command command_to_visit(const gpu::Lease& lease) const;
  [[nodiscard]] gpu::Lease lease_gpus();
  void keep_cache(Production& production, std::optional<inputs::Cache>& cache);
  void extend_key(inputs::Cache& cache);
  void publish(const inputs::Cache& cache, const store::RestoredTree& restored);
  void notice(const std::string& text) const { m_observer.notice(m_cell, text); }

  const Run& m_run;
  const Settings& m_settings;
  CellRef m_cell;
  const matrix::Job& m_job;
  const CellPaths& m_paths;
  Secrets& m_secrets;
  RunObserver& m_observer;
  EarlierPasses& m_earlier_passes;
  inputs::SharedInputs& m_shared;
  results::Result& m_result;
  JobTimer m_timer;
  CellEnvironment m_environment;
  CellState m_state;
  CellWatch m_watch;
  CellFolders m_folders;
  Launcher m_launcher;
  CellInputs m_inputs;
  WheelInstaller m_wheels;
};

}  // namespace ci_driver::run
