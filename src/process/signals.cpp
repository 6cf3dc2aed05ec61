#include "ci_driver/process/signals.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/handle.hpp"

namespace ci_driver::process {
namespace {

/// Ending a stage takes five seconds at most, and the Actions runner kills after ten.
constexpr unsigned k_seconds_to_end = 9;

std::atomic<int> first_signal;

/// For a call that hangs in the kernel where nothing expected it, as under a home on a lost share.
void exit_at_once(int /*alarm*/) {
  ::_exit(128 + (first_signal != 0 ? first_signal.load() : SIGALRM));
}

}  // namespace

void cancel(int signal) {
  const int saved = errno;
  int none = 0;
  if (first_signal.compare_exchange_strong(none, signal)) {
    ::alarm(k_seconds_to_end);
  }
  interrupt_all();
  ::eventfd_write(cancellation_fd(), 1);
  errno = saved;
}

void catch_signals() {
  std::ignore = cancellation_fd();  // The handler must not be the first to ask for it.
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = cancel;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    ::sigaction(signal, &action, &before);
    // Under nohup, closing the terminal must not end the run.
    if (signal == SIGHUP && before.sa_handler == SIG_IGN &&
        Fd(::open("/dev/tty", O_RDONLY | O_CLOEXEC))) {
      ::sigaction(signal, &before, nullptr);
    }
  }
  action.sa_handler = exit_at_once;
  ::sigaction(SIGALRM, &action, nullptr);
  action.sa_handler = SIG_IGN;
  ::sigaction(SIGPIPE, &action, nullptr);
  // A parent that ignores SIGCHLD hands that down, and exit codes would then be lost.
  action.sa_handler = SIG_DFL;
  ::sigaction(SIGCHLD, &action, nullptr);
}

int caught_signal() {
  return first_signal;
}

int cancellation_fd() {
  static const Fd fd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  return fd.get();
}

bool sleep_for(Duration duration) {
  pollfd cancelled{.fd = cancellation_fd(), .events = POLLIN, .revents = 0};
  ::poll(&cancelled, 1, static_cast<int>(duration.count() * 1000));
  return caught_signal() == 0;
}

}  // namespace ci_driver::process
