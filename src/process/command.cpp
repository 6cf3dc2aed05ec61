#include "ci_driver/process/command.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <unistd.h>

#include "child.hpp"
#include "ci_driver/process/signals.hpp"
#include "file_limit.hpp"
#include "terminal.hpp"

namespace ci_driver::process {
namespace {

/// The paths that a program's name may stand for, in the order that they are tried.
std::vector<fs::path> candidates_for(const std::string& name, const StringMap& env,
                                     const fs::path& dir) {
  if (has(name, '/')) {
    return {dir / name};
  }
  std::vector<fs::path> paths;
  for (const std::string& folder :
       words(value_or(env, "PATH", "/usr/local/bin:/usr/bin:/bin"), ":")) {
    paths.push_back(dir / folder / name);
  }
  return paths;
}

/// The `errno` for a command whose program `find_program` does not find.
int why_not_found(const Command& command) {
  const std::string& name = command.arguments.front();
  const auto is_there = [&](const fs::path& path) {
    std::error_code ignored;
    return has(name, '/') ? fs::exists(path, ignored) : fs::is_regular_file(path, ignored);
  };
  return std::ranges::any_of(candidates_for(name, command.env, command.dir), is_there) ? EACCES
                                                                                       : ENOENT;
}

/// Starts the command, and has `follow` wait for its Child.
Outcome start_and_follow(const Command& command, Mode mode, const auto& follow) {
  const Seat seat;
  if (caught_signal() != 0) {
    return {Outcome::End::cancelled};
  }
  const auto program = find_program(command.arguments.front(), command.env, command.dir);
  if (!program) {
    return {Outcome::End::not_started, why_not_found(command)};
  }
  if (!HeldLocks(command.locks).enter()) {
    return {Outcome::End::cancelled};
  }
  Child child(command, *program, mode);
  return follow(child);
}

Outcome follow_on(SharedTerminal& terminal, const Child& child) {
  while (true) {
    terminal.wait_for(child.reports());
    const Report report = child.next_report();
    switch (report.event) {
      case Report::Event::started: terminal.share_with(report.command); break;
      case Report::Event::stopped: terminal.command_stopped(report.stop_signal); break;
      case Report::Event::ended: terminal.command_ended(report.outcome); return report.outcome;
    }
  }
}

/// The command that has `sh` run this one's program, if that is a text file.
std::optional<Command> as_shell_script(Command command) {
  const auto program = find_program(command.arguments.front(), command.env, command.dir);
  const auto text = program ? try_read_file(*program, 16 * k_mebibyte) : std::nullopt;
  if (!text || has(first_line(*text), '\0')) {
    return std::nullopt;
  }
  command.arguments.front() = *program;
  command.arguments.insert(command.arguments.begin(), "/bin/sh");
  return command;
}

}  // namespace

Outcome run(const Command& command, const std::function<void(std::string_view)>& on_output) {
  return start_and_follow(command, Mode::detached, [&](Child& child) {
    return child.follow(command.idle_timeout, on_output);
  });
}

Outcome run_attached(const Command& command) {
  SharedTerminal terminal;
  const auto follow = [&](const Child& child) { return follow_on(terminal, child); };
  const Outcome outcome = start_and_follow(command, Mode::attached, follow);
  // Shells take a file without a `#!` line for a script, and so does `execvp`.
  const bool has_unknown_format =
      outcome.end == Outcome::End::not_started && outcome.code == ENOEXEC;
  const auto script = has_unknown_format ? as_shell_script(command) : std::nullopt;
  return script ? start_and_follow(*script, Mode::attached, follow) : outcome;
}

std::string describe(const Outcome& outcome, const Command& command) {
  const auto signal_name = [](int signal) {
    const char* name = ::sigabbrev_np(signal);
    return name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
  };
  std::error_code ignored;
  switch (outcome.end) {
    case Outcome::End::exited: return fmt::format("exit code {}", outcome.code);
    case Outcome::End::signalled: return "killed by " + signal_name(outcome.code);
    case Outcome::End::timed_out: return "timed out after " + format_duration(*command.timeout);
    case Outcome::End::idle:
      return "idle timeout: no output for " + format_duration(*command.idle_timeout);
    case Outcome::End::cancelled: return "cancelled by " + signal_name(caught_signal());
    case Outcome::End::not_started: break;
  }
  if (!fs::is_directory(command.dir, ignored)) {
    return fmt::format("there is no folder {}", command.dir.string());
  }
  return fmt::format("cannot start {}: {}", command.arguments.front(),
                     std::generic_category().message(outcome.code));
}

std::optional<fs::path> find_program(const std::string& name, const StringMap& env,
                                     const fs::path& dir) {
  for (const fs::path& path : candidates_for(name, env, dir)) {
    if (std::error_code ignored;
        ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path, ignored)) {
      return path;
    }
  }
  return std::nullopt;
}

}  // namespace ci_driver::process
