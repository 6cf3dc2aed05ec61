#pragma once

#include <optional>

#include "cell_environment.hpp"
#include "cell_inputs.hpp"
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

private:
  [[nodiscard]] store::Claim wait_for_claim(const inputs::Cache& cache);
  [[nodiscard]] bool restore(const inputs::Cache& cache);
  void give_notices() const;
  void check_machine() const;
  void install_wheels();
  void run_stages();
  [[nodiscard]] gpu::Lease lease_gpus();
  void keep_cache(Production& production, const std::optional<inputs::Cache>& cache);
  void publish(const inputs::Cache& cache, const store::RestoredTree& restored);
  void notice(const std::string& text) const { m_observer.notice(m_cell, text); }

  const Run& m_run;
  const Settings& m_settings;
  CellRef m_cell;
  const matrix::Job& m_job;
  const CellPaths& m_paths;
  const Secrets& m_secrets;
  RunObserver& m_observer;
  inputs::SharedInputs& m_shared;
  results::Result& m_result;
  JobTimer m_timer;
  CellEnvironment m_environment;
  Launcher m_launcher;
  CellInputs m_inputs;
  WheelInstaller m_wheels;
};

}  // namespace ci_driver::run
