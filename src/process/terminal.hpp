#pragma once

#include <csignal>
#include <optional>

#include <sys/types.h>
#include <termios.h>

#include "ci_driver/base/handle.hpp"
#include "ci_driver/process/blocked_signals.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::process {

/// Replaces a signal's action while it exists. A signal that is ignored stays ignored.
class SignalAction {
public:
  using Handler = void (*)(int, siginfo_t*, void*);

  /// A null `handler` stands for the default action.
  SignalAction(int signal, Handler handler);
  SignalAction(const SignalAction&) = delete;
  SignalAction& operator=(const SignalAction&) = delete;
  ~SignalAction() { ::sigaction(m_signal, &m_before, nullptr); }

private:
  int m_signal;
  struct sigaction m_before{};
};

/// The controlling terminal, if there is one, while this process shares it with a command.
///
/// The command starts in this process's group, so the terminal's signals reach both, and the
/// caller's shell sees one job. An interactive shell then makes a group of its own and takes the
/// terminal, which it cannot give back if it is killed.
class SharedTerminal {
public:
  /// Notes the terminal's modes. From here on, Ctrl-C and Ctrl-\ do not end this process.
  SharedTerminal();
  SharedTerminal(const SharedTerminal&) = delete;
  SharedTerminal& operator=(const SharedTerminal&) = delete;
  /// Takes the terminal back and restores its modes, unless another job has it by now.
  ~SharedTerminal();

  void share_with(pid_t command);
  /// Waits until `fd` is readable. If the terminal hangs up meanwhile, it raises SIGHUP, which the
  /// kernel sends only to the session's leader.
  void wait_for(int fd);
  /// Acts on a stop of the command in its own group: suspends this job with it if it was suspended,
  /// and continues it with the terminal once this job is in the foreground.
  void command_stopped(int signal) const;
  void command_ended(const Outcome& outcome);

private:
  [[nodiscard]] bool is_held_by_other_job() const;

  Fd m_terminal;
  std::optional<termios> m_modes;
  pid_t m_command = 0;
  SignalAction m_on_interrupt;
  SignalAction m_on_quit;
  SignalAction m_on_suspend;
  /// The keys' signals wait until the command is known, since they may have to be passed on.
  std::optional<BlockedSignals> m_held_keys{std::in_place, {SIGINT, SIGQUIT, SIGTSTP}};
};

}  // namespace ci_driver::process
