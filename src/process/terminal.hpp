#pragma once

#include <csignal>
#include <optional>

#include <sys/types.h>
#include <termios.h>

#include "ci_driver/base/handle.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::process {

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
  /// Suspends this job, as the command has suspended its own group. Once the job is in the
  /// foreground again, it resumes the command.
  void suspend_with_command() const;
  void command_ended(const Outcome& outcome);

private:
  [[nodiscard]] bool is_held_by_other_job() const;

  Fd m_terminal;
  bool m_watches_for_hang_up;
  std::optional<termios> m_modes;
  pid_t m_command = 0;
  struct sigaction m_on_interrupt{};
  struct sigaction m_on_quit{};
};

}  // namespace ci_driver::process
