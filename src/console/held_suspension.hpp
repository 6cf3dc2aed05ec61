#pragma once

#include <csignal>

#include <pthread.h>

namespace ci_driver::console {

/// Holds back Ctrl-Z, so that the screen can be cleared before the process is suspended. It blocks
/// SIGTSTP in the thread that makes it, which must also destroy it, and so in the threads that this
/// one starts.
class HeldSuspension {
public:
  HeldSuspension() { mask(SIG_BLOCK); }
  HeldSuspension(const HeldSuspension&) = delete;
  HeldSuspension& operator=(const HeldSuspension&) = delete;
  ~HeldSuspension() { mask(SIG_UNBLOCK); }

  [[nodiscard]] static bool is_pending() {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && ::sigismember(&pending, SIGTSTP) == 1;
  }

  /// Lets a pending suspension happen, and returns when the process is continued.
  static void let_through() {
    mask(SIG_UNBLOCK);
    mask(SIG_BLOCK);
  }

private:
  static void mask(int how) {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGTSTP);
    ::pthread_sigmask(how, &signals, nullptr);
  }
};

}  // namespace ci_driver::console
