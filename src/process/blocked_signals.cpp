#include "ci_driver/process/blocked_signals.hpp"

#include <pthread.h>

namespace ci_driver::process {

BlockedSignals::BlockedSignals(std::initializer_list<int> signals) {
  ::sigemptyset(&m_signals);
  for (const int signal : signals) {
    ::sigaddset(&m_signals, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &m_signals, &m_before);
}

BlockedSignals::~BlockedSignals() {
  ::pthread_sigmask(SIG_SETMASK, &m_before, nullptr);
}

void BlockedSignals::let_through() const {
  ::pthread_sigmask(SIG_UNBLOCK, &m_signals, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &m_signals, nullptr);
}

bool is_pending(int signal) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
}

}  // namespace ci_driver::process
