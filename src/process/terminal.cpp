#include "terminal.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <tuple>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/process/signals.hpp"

namespace ci_driver::process {
namespace {

constexpr int k_longest_start_ms = 1000;

/// For the signal handlers. Zero while no command runs.
std::atomic<pid_t> attached_command;

/// Sends a key's signal to a command that has left the foreground group, as `timeout` does. Any
/// other command leads no group, and has had the signal from the terminal.
void pass_to_commands_group(int signal) {
  if (const pid_t command = attached_command; command != 0) {
    ::kill(-command, signal);
  }
}

void leave_key_to_command(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  if (info->si_code == SI_KERNEL) {
    pass_to_commands_group(signal);
  } else {
    cancel(signal);  // It came from `kill`, and not from a key.
  }
  errno = saved;
}

void suspend_both(int signal, siginfo_t* /*info*/, void* /*context*/) {
  const int saved = errno;
  pass_to_commands_group(signal);
  {
    const SignalAction stop(signal, nullptr);
    std::ignore = ::raise(signal);
  }
  pass_to_commands_group(SIGCONT);
  errno = saved;
}

/// Stops this process's group, and returns once it is continued.
void suspend_own_group() {
  // Another thread may take the group's signal while this one runs on, so it gets one of its own.
  // SIGCONT discards whichever is left.
  const SignalAction stop(SIGTSTP, nullptr);
  const BlockedSignals until_both_are_sent{SIGTSTP};
  std::ignore = ::raise(SIGTSTP);
  ::kill(0, SIGTSTP);
}

bool is_pipe(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

SignalAction::SignalAction(int signal, Handler handler) : m_signal(signal) {
  struct sigaction action{};
  if (handler) {
    action.sa_flags = SA_RESTART | SA_SIGINFO | SA_NODEFER;
    action.sa_sigaction = handler;
  }
  if (::sigaction(signal, nullptr, &m_before) == 0 && m_before.sa_handler != SIG_IGN) {
    ::sigaction(signal, &action, nullptr);
  }
}

SharedTerminal::SharedTerminal()
    : m_terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC)),
      m_on_interrupt(SIGINT, leave_key_to_command),
      m_on_quit(SIGQUIT, leave_key_to_command),
      m_on_suspend(SIGTSTP, suspend_both) {
  // In the background, the modes are those of another job.
  const bool is_in_foreground = ::tcgetpgrp(m_terminal.get()) == ::getpgrp();
  if (termios modes{}; is_in_foreground && ::tcgetattr(m_terminal.get(), &modes) == 0) {
    m_modes = modes;
  }
}

SharedTerminal::~SharedTerminal() {
  attached_command = 0;
  if (m_terminal && !is_held_by_other_job()) {
    const BlockedSignals may_write_from_background{SIGTTOU};
    ::tcsetpgrp(m_terminal.get(), ::getpgrp());
    if (m_modes) {
      ::tcsetattr(m_terminal.get(), TCSANOW, &*m_modes);
    }
  }
}

void SharedTerminal::share_with(pid_t command) {
  m_command = command;
  attached_command = command;
  m_held_keys.reset();
}

void SharedTerminal::wait_for(int fd) {
  // A command that Ctrl-Z stops just before its `exec` does not start until this job is resumed.
  if (pollfd start{fd, POLLIN, 0}; m_held_keys && ::poll(&start, 1, k_longest_start_ms) == 0) {
    m_held_keys.reset();
  }
  while (m_terminal) {
    std::array<pollfd, 2> watched{{{fd, POLLIN, 0}, {m_terminal.get(), 0, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    if (watched[1].revents != 0) {
      m_terminal.close();
      std::ignore = ::raise(SIGHUP);
    }
    if (watched[0].revents != 0) {
      return;
    }
  }
}

void SharedTerminal::command_stopped(int signal) const {
  if (const bool wants_terminal = signal == SIGTTIN || signal == SIGTTOU; !wants_terminal) {
    // A shell's `suspend` is a SIGSTOP, which fish has one of its jobs send. Any SIGTSTP but the
    // terminal's was passed on from here, and this job has stopped for it already.
    const pid_t foreground = ::tcgetpgrp(m_terminal.get());
    const bool is_held_by_its_job =
        signal == SIGSTOP && foreground > 0 && foreground != ::getpgrp();
    if (foreground != m_command && !is_held_by_its_job) {
      return;
    }
    suspend_own_group();
  }
  // In the background, `tcsetpgrp` stops this job until it is brought to the foreground.
  if (caught_signal() == 0 && ::tcsetpgrp(m_terminal.get(), m_command) == 0) {
    ::kill(-m_command, SIGCONT);
  }
}

void SharedTerminal::command_ended(const Outcome& outcome) {
  // Another program of a pipeline, such as a pager, may have set the modes that were noted, or
  // those of now. They are restored there only if the command had no chance to do it.
  const bool has_tidied_up = outcome.end == Outcome::End::exited ||
                             outcome.end == Outcome::End::not_started || outcome.code == SIGPIPE;
  if (has_tidied_up && (is_pipe(STDIN_FILENO) || is_pipe(STDOUT_FILENO))) {
    m_modes.reset();
  }
}

bool SharedTerminal::is_held_by_other_job() const {
  // The groups of the command's own jobs are empty by now.
  const pid_t foreground = ::tcgetpgrp(m_terminal.get());
  return foreground != ::getpgrp() && foreground != m_command &&
         (foreground <= 0 || ::kill(-foreground, 0) == 0 || errno != ESRCH);
}

}  // namespace ci_driver::process
