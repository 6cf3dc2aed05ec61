#pragma once

#include <csignal>
#include <initializer_list>

namespace ci_driver::process {

/// Blocks signals in the thread that makes it, which must also destroy it, and so in the threads
/// that this one starts meanwhile.
class BlockedSignals {
public:
  explicit BlockedSignals(std::initializer_list<int> signals);
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

  /// Delivers those that are pending to the calling thread, and then blocks them again.
  void let_through() const;

private:
  sigset_t m_signals{};
  sigset_t m_before{};
};

/// Whether `signal` has come while it is blocked.
[[nodiscard]] bool is_pending(int signal);

}  // namespace ci_driver::process
