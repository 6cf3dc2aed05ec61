#include "wheel_installer.hpp"

#include "cell_inputs.hpp"
#include "stage_runner.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;

/// Whether pip failed for want of a network or a disk, and not for what it was asked to install.
bool is_machines_doing(const fs::path& log) {
  const std::string text = try_read_file(log, 16 * k_mebibyte).value_or("");
  const Strings signs{"NewConnectionError", "ReadTimeoutError", "ConnectTimeoutError",
                      "ProxyError",         "SSLError",         "No space left on device"};
  return std::ranges::any_of(signs, [&](const std::string& sign) { return contains(text, sign); });
}

}  // namespace

void WheelInstaller::install(const Run& run) {
  const Stopwatch clock;
  m_venv = inputs::provide_environment(run.settings.services,
                                       venv_request(run, m_cell.definition, m_paths, m_environment),
                                       std::bind_front(&WheelInstaller::run_command, this));
  if (m_venv->is_warm) {
    note_restored(m_cell, "virtual environment", *m_venv->restored, clock.elapsed(), m_result,
                  m_observer);
  }
  for (const auto& [name, version, digest] : m_venv->packages) {
    m_result.packages.push_back({name, version, digest});
  }
}

void WheelInstaller::run_command(const inputs::Installation& step) {
  const std::string stem = "supply-" + file_stem(m_result.supplies.size() + 1, step.name);
  const StageResult& stage =
      m_result.supplies.emplace_back(run_as_stage(m_cell, step.name, m_secrets, m_observer, [&] {
        return m_launcher.launch(m_environment.command_for(step.command), stem).stage;
      }));
  if (stage.status == Status::passed) {
    return;
  }
  if (stage.status == Status::cancelled) {
    throw Interrupted("the run was cancelled");
  }
  if (step.blames_machine || is_machines_doing(m_paths.result / stage.log)) {
    throw InfraError("{}: {}", step.name, stage.reason);
  }
  throw UserError("{}: {}", step.name, stage.reason);
}

}  // namespace ci_driver::run
