#include "supervisor.hpp"

#include <array>
#include <charconv>
#include <csignal>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ci_driver::process {
namespace {

using namespace std::chrono_literals;

// The Actions runner allows 7.5 seconds between its SIGINT and its next signal.
constexpr Duration k_time_to_finish = 200ms;
constexpr Duration k_time_to_terminate = 3s;
constexpr Duration k_time_to_die = 2s;
constexpr int k_poll_ms = 20;
/// A driver that takes this long to hang up after its command's end is suspended.
constexpr int k_hang_up_ms = 2000;
/// Above the descriptors that shell scripts open by number.
constexpr int k_first_inherited_fd = 100;

void close_between(int first, int last) {
  if (first > last || ::syscall(SYS_close_range, first, last, 0) == 0) {
    return;
  }
  rlimit limit{};  // Linux before 5.9.
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const int most = static_cast<int>(std::min<rlim_t>(limit.rlim_max, 65536));
  for (int fd = first; fd <= last && fd < most; ++fd) {
    ::close(fd);
  }
}

pid_t number_in(std::string_view text) {
  pid_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// From `/proc/PID/stat`: "PID (NAME) STATE PARENT ...", where NAME may hold anything.
pid_t parent_of(int proc, const char* pid) {
  const Fd folder(::openat(proc, pid, O_RDONLY | O_DIRECTORY));
  std::array<char, 256> buffer{};
  const ssize_t size =
      ::read(Fd(::openat(folder.get(), "stat", O_RDONLY)).get(), buffer.data(), buffer.size());
  const std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const std::size_t name_end = text.rfind(')');
  return name_end == std::string_view::npos
             ? 0
             : number_in(text.substr(std::min(name_end + 4, text.size())));
}

void for_each_process(const auto& visit) {
  const Fd proc(::open("/proc", O_RDONLY | O_DIRECTORY));
  alignas(dirent64) std::array<char, 8192> buffer{};
  ssize_t size = 0;
  while ((size = ::getdents64(proc.get(), buffer.data(), buffer.size())) > 0) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (const pid_t pid = number_in(entry->d_name); pid > 0) {
        visit(pid, parent_of(proc.get(), entry->d_name));
      }
      at += entry->d_reclen;
    }
  }
}

bool tell_driver(const Launch& launch, const Report& report) {
  return ::write(launch.control_socket, &report, sizeof report) > 0;
}

class Supervisor {
public:
  Supervisor(const Launch& launch, pid_t command) : m_launch(launch), m_command(command) {
    sigset_t exits;
    ::sigemptyset(&exits);
    ::sigaddset(&exits, SIGCHLD);
    m_exits = Fd(::signalfd(-1, &exits, SFD_NONBLOCK));
  }

  Outcome watch() {
    const auto interruption = wait_for_command();
    // What a command leaves may just be finishing, like the `tee` of a process substitution.
    const bool is_clear = (!interruption && wait_for_all(0, k_time_to_finish)) ||
                          wait_for_all(SIGTERM, k_time_to_terminate) ||
                          wait_for_all(SIGKILL, k_time_to_die);
    if (interruption) {
      return {*interruption, 0, !is_clear};
    }
    return WIFSIGNALED(*m_status)
               ? Outcome{Outcome::End::signalled, WTERMSIG(*m_status), !is_clear}
               : Outcome{Outcome::End::exited, WEXITSTATUS(*m_status), !is_clear};
  }

private:
  /// Whether any child is left.
  bool reap() {
    signalfd_siginfo ignored{};
    while (::read(m_exits.get(), &ignored, sizeof ignored) > 0) {
    }
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (pid != m_command || m_status) {
        continue;
      }
      if (!WIFSTOPPED(status)) {
        m_status = status;
      } else if (has_left_drivers_group()) {
        tell_driver(m_launch, {.event = Report::Event::stopped, .stop_signal = WSTOPSIG(status)});
      }
    }
    return pid == 0;
  }

  /// Whether an attached command has made a process group of its own, as interactive shells do.
  [[nodiscard]] bool has_left_drivers_group() const {
    return m_launch.mode == Mode::attached && ::getpgid(m_command) == m_command;
  }

  /// Why the wait ended, unless the command did.
  std::optional<Outcome::End> wait_for_command() {
    const Stopwatch clock;
    while (reap() && !m_status) {
      const Duration left = m_launch.timeout.value_or(Duration::max()) - clock.elapsed();
      if (left <= 0s) {
        return Outcome::End::timed_out;
      }
      std::array<pollfd, 3> watched{{{m_launch.control_socket, POLLIN, 0},
                                     {m_launch.cancellation, POLLIN, 0},
                                     {m_exits.get(), POLLIN, 0}}};
      ::poll(watched.data(), watched.size(),
             static_cast<int>(std::min(left.count(), 60.0) * 1000) + 1);
      // The caller's shell takes the terminal back from a killed driver. A shell that had time to
      // end by itself would snatch it again, and the caller's would read that as the end of input.
      if (watched[0].revents != 0 && has_left_drivers_group()) {
        ::kill(m_command, SIGKILL);
      }
      if (watched[0].revents != 0 || watched[1].revents != 0) {
        return Outcome::End::cancelled;
      }
    }
    return std::nullopt;
  }

  /// Only children are signalled, as their ids cannot be reused until they are reaped here. Deeper
  /// descendants become children when their parents end. The groups that children lead are ours
  /// too.
  void send(int signal) {
    for_each_process([&](pid_t child, pid_t parent) {
      if (parent != ::getpid()) {
        return;
      }
      const pid_t group = ::getpgid(child);
      const pid_t target = group == child || group == m_command ? -group : child;
      // A second SIGTERM would cut short the clean-up that the first began.
      if (signal == SIGTERM && (has(m_asked, target) || has(m_asked, -group))) {
        return;
      }
      m_asked.at(m_asked_count++ % m_asked.size()) = target;
      ::kill(target, signal);
      // An interactive shell ignores SIGTERM. On SIGHUP it saves its history and ends its jobs.
      if (child == m_command && has_left_drivers_group()) {
        ::kill(child, SIGHUP);
      }
      ::kill(target, SIGCONT);
    });
  }

  /// True once no child is left.
  bool wait_for_all(int signal, Duration timeout) {
    const Stopwatch clock;
    while (reap()) {
      if (clock.elapsed() > timeout) {
        return false;
      }
      if (signal != 0) {
        send(signal);
      }
      pollfd exits{m_exits.get(), POLLIN, 0};
      ::poll(&exits, 1, k_poll_ms);
    }
    return true;
  }

  const Launch& m_launch;
  pid_t m_command;
  Fd m_exits;
  std::optional<int> m_status;
  std::array<pid_t, 1024> m_asked{};
  std::size_t m_asked_count = 0;
};

/// Has the kernel kill `target`, a process or minus a group, when this process ends, even by
/// SIGKILL. Closing either end of a pipe signals the owner of the other.
void tie_to_this_process(pid_t target) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return;
  }
  for (const int end : ends) {
    ::fcntl(end, F_SETOWN, target);
    ::fcntl(end, F_SETSIG, SIGKILL);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

/// Whatever outlives both the driver and this process still holds the locks.
void hand_down(const HeldLocks& locks) {
  for (const int lock : locks.descriptors()) {
    ::fcntl(lock, F_DUPFD, k_first_inherited_fd);
  }
}

/// The kernel lets a key stop a process group only if a member has a parent elsewhere in the
/// session. This process is such a parent for an attached command, except in the session leader's
/// group, which no shell could resume.
void leave_drivers_group() {
  if (::getpgrp() == ::getsid(0)) {
    ::setsid();
  } else {
    ::setpgid(0, 0);
  }
}

void give_up_locks_of_suspended_driver(const Launch& launch) {
  pollfd hang_up{launch.control_socket, POLLIN, 0};
  launch.locks.leave();
  while (!launch.locks.descriptors().empty() && ::poll(&hang_up, 1, k_hang_up_ms) == 0 &&
         !launch.locks.try_give_up()) {
  }
}

}  // namespace

void kill_session(pid_t supervisor) {
  for_each_process([&](pid_t pid, pid_t /*parent*/) {
    if (const pid_t group = ::getpgid(pid); group > 1 && ::getsid(pid) == supervisor) {
      ::kill(-group, SIGKILL);
    }
  });
}

void supervise(const Launch& launch) noexcept {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  // A signal to the driver's process group must leave it to clean up, so it leaves that group. An
  // attached command must first inherit the group and the terminal.
  const bool is_attached = launch.mode == Mode::attached;
  if (!is_attached) {
    ::setsid();
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_NAME, "ci-supervisor");

  hand_down(launch.locks);
  ::setrlimit(RLIMIT_NOFILE, &launch.open_files);
  pid_t command = 0;
  const int error = ::posix_spawn(&command, launch.program, launch.actions, launch.attributes,
                                  launch.arguments, launch.environment);
  if (is_attached) {
    leave_drivers_group();
  }
  // It never calls exec, so it still holds the driver's locks and the pipes of other commands.
  int next = 0;
  for (const int kept : launch.kept) {
    close_between(next, kept - 1);
    next = std::max(next, kept + 1);
  }
  close_between(next, std::numeric_limits<int>::max() - 1);

  Outcome outcome{Outcome::End::not_started, error};
  if (error == 0) {
    tie_to_this_process(is_attached ? command : -command);
    if (is_attached) {
      tell_driver(launch, {Report::Event::started, command});
    }
    outcome = Supervisor(launch, command).watch();
  }
  const bool is_told = tell_driver(launch, {.outcome = outcome});
  if (!outcome.left_survivors) {
    give_up_locks_of_suspended_driver(launch);
  }
  ::_exit(is_told ? 0 : 1);
}

}  // namespace ci_driver::process
