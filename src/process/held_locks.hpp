#pragma once

#include <atomic>
#include <span>

namespace ci_driver::process {

/// The kernel locks under which a command runs, such as a GPU's.
///
/// If ci-driver is suspended, it would keep them long after the command has ended. So the command's
/// supervisor gives them up then, unless another command runs under them, and the next command
/// takes them again.
class HeldLocks {
public:
  /// `locks` are descriptors, which must outlive this.
  explicit HeldLocks(std::span<const int> locks);

  [[nodiscard]] std::span<const int> descriptors() const { return m_locks; }

  /// ci-driver calls this before a command starts, to take back locks that were given up. Returns
  /// false if a signal came while it waited for them.
  [[nodiscard]] bool enter() const;
  /// The supervisor calls this once the command's processes have gone.
  void leave() const noexcept;
  /// The supervisor calls this after `leave`. It releases the locks, or returns false while another
  /// command runs under them.
  [[nodiscard]] bool try_give_up() const noexcept;

private:
  [[nodiscard]] bool try_enter() const;
  void unlock() const noexcept;

  std::span<const int> m_locks;
  /// How many commands run under the locks, in memory that the supervisors share.
  std::atomic<int>* m_commands = nullptr;
};

}  // namespace ci_driver::process
