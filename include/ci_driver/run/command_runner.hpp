#pragma once

#include <functional>
#include <string_view>

#include "ci_driver/process/command.hpp"

namespace ci_driver::run {

/// Launches the commands of cells: their stages, and the installing of their wheels. Cells, and the
/// items of an `each`, call it side by side.
class CommandRunner {
public:
  using OutputSink = std::function<void(std::string_view)>;

  CommandRunner() = default;
  CommandRunner(const CommandRunner&) = delete;
  CommandRunner& operator=(const CommandRunner&) = delete;
  virtual ~CommandRunner() = default;

  /// Runs the command to its end or its timeout, and gives `on_output` its output as it comes. A
  /// command that fails is an outcome. Throws an InfraError if the machine can start no process.
  [[nodiscard]] virtual process::Outcome run(const process::Command& command,
                                             const OutputSink& on_output) = 0;
};

/// Runs commands directly on this machine.
class HostRunner final : public CommandRunner {
public:
  [[nodiscard]] process::Outcome run(const process::Command& command,
                                     const OutputSink& on_output) override {
    return process::run(command, on_output);
  }
};

}  // namespace ci_driver::run
