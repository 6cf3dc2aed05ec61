#pragma once

#include <span>

#include <spawn.h>
#include <sys/resource.h>

#include "ci_driver/process/command.hpp"
#include "held_locks.hpp"

namespace ci_driver::process {

enum class Mode {
  detached,  ///< The command has a process group of its own, no terminal, and a pipe for output.
  attached,  ///< It starts in the driver's process group, with the driver's streams and terminal.
};

/// What a supervisor tells the driver. Of a detached command it reports only the end.
struct Report {
  enum class Event {
    started,
    stopped,  ///< In a process group of its own, so the driver may not have stopped with it.
    ended,
  };

  Event event = Event::ended;
  pid_t command = 0;
  Outcome outcome = {};
  int stop_signal = 0;
};

/// All that a supervisor needs, made ready before the fork.
struct Launch {
  const char* program;
  char* const* arguments;
  char* const* environment;
  const posix_spawn_file_actions_t* actions;
  const posix_spawnattr_t* attributes;
  std::optional<Duration> timeout;
  /// The command is ended when the other end of this socket shuts. Reports are sent through it.
  int control_socket;
  int cancellation;
  std::span<const int> kept;  ///< The two above and the locks, in ascending order.
  HeldLocks locks;
  rlimit open_files;
  Mode mode;
};

/// The body of a process forked for one command. It is the command's subreaper, so whatever the
/// command starts stays its descendant, and nothing else ever is: it can end them all and touch no
/// other. It is forked from a process with threads, so it allocates nothing.
[[noreturn]] void supervise(const Launch& launch) noexcept;

/// Kills what is left in the session of a supervisor that was itself killed, and is not yet reaped.
void kill_session(pid_t supervisor);

}  // namespace ci_driver::process
