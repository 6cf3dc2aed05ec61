#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::process {

struct Command {
  Strings arguments;  ///< The first is looked for on `env`'s PATH.
  fs::path dir;
  StringMap env;  ///< The whole environment: nothing is inherited.
  std::optional<Duration> timeout = {};
  std::optional<Duration> idle_timeout = {};
  /// Exclusive `flock` locks that stay held until all the command's processes have gone, even if
  /// ci-driver dies first. If ci-driver is suspended by then, they are released, and its next
  /// command waits for them.
  std::vector<int> locks = {};
};

struct Outcome {
  enum class End { exited, signalled, not_started, timed_out, idle, cancelled };

  End end = End::exited;
  int code = 0;  ///< The exit code, the signal, or the `errno` of starting.
  /// Some of its processes outlived SIGKILL: they are stuck in a driver, or another user's.
  bool left_survivors = false;

  [[nodiscard]] bool ok() const { return end == End::exited && code == 0; }
};

/// Runs a command with no input, and hands its standard output and error to `on_output` as they
/// come. By the time it returns, or if this process dies first, every descendant of the command has
/// been ended, detached ones too. Throws an InfraError only if the machine cannot start a process.
Outcome run(const Command& command, const std::function<void(std::string_view)>& on_output);

/// Runs a command as part of the caller's job: on this process's standard input, output and error,
/// and on its terminal. Ctrl-C is left to the command, and Ctrl-Z suspends both. Its descendants
/// are ended as `run` ends them, and the terminal is then put back as it was. Only one thread may
/// call it at a time, and only after `catch_signals`.
Outcome run_attached(const Command& command);

/// Says how a command ended: "exit code 2", "killed by SIGSEGV", "timed out after 30m".
[[nodiscard]] std::string describe(const Outcome& outcome, const Command& command);

[[nodiscard]] std::optional<fs::path> find_program(const std::string& name, const StringMap& env,
                                                   const fs::path& dir);

}  // namespace ci_driver::process
