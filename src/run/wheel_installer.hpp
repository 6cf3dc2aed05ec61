#pragma once

#include <optional>

#include "cell_environment.hpp"
#include "launcher.hpp"

namespace ci_driver::run {

/// Makes or restores a cell's virtual environment, and keeps it in place while it lives.
class WheelInstaller {
public:
  WheelInstaller(const CellRef& cell, const CellPaths& paths, const CellEnvironment& environment,
                 const Secrets& secrets, Launcher& launcher, RunObserver& observer,
                 results::Result& result)
      : m_cell(cell),
        m_paths(paths),
        m_environment(environment),
        m_secrets(secrets),
        m_launcher(launcher),
        m_observer(observer),
        m_result(result) {}

  /// Adds its commands and packages to the result. Throws a UserError if the wheels cannot be
  /// installed, or an InfraError if that is the machine's or the network's doing.
  void install(const Run& run);

private:
  void run_command(const inputs::Installation& step);

  CellRef m_cell;
  const CellPaths& m_paths;
  const CellEnvironment& m_environment;
  const Secrets& m_secrets;
  Launcher& m_launcher;
  RunObserver& m_observer;
  results::Result& m_result;
  std::optional<inputs::Environment> m_venv;
};

}  // namespace ci_driver::run
