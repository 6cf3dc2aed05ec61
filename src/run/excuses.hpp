#pragma once

#include <optional>
#include <string>

#include "ci_driver/process/command.hpp"
#include "command_tests.hpp"

namespace ci_driver::run {

/// One try of a command that has just ended.
struct EndedTry {
  const Task& task;
  const process::Outcome& outcome;
  const Trace& trace;
  const fs::path& workspace;
  bool uses_gpu;
};

/// Excuses the quarantined tests that failed, and the exit code too if they are all that did.
/// Returns why it excuses nothing, if there are such tests and the try did not end in order.
[[nodiscard]] std::optional<std::string> excuse_failures(const EndedTry& ended, CommandTests& tests,
                                                         results::StageResult& stage);

}  // namespace ci_driver::run
