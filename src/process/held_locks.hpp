#pragma once

#include <atomic>
#include <span>

namespace ci_driver::process {

/// The kernel locks under which a command runs, such as a GPU's.
///
/// A driver that is suspended would keep them long after the command has ended. So its supervisor
/// gives them up then, unless another command runs under them, and the next command takes them
/// again.
class HeldLocks {
public:
  /// `locks` are descriptors, which must outlive this.
  explicit HeldLocks(std::span<const int> locks);

  [[nodiscard]] std::span<const int> descriptors() const { return m_locks; }

  /// In the driver, before a command starts. False if a signal came while another had the locks.
  [[nodiscard]] bool enter() const;
  /// In the supervisor, once the command's processes have gone.
  void leave() const noexcept;
  /// In the supervisor, after `leave`. False while another command runs under the locks.
  [[nodiscard]] bool try_give_up() const noexcept;

private:
  [[nodiscard]] bool try_enter() const;
  void unlock() const noexcept;

  std::span<const int> m_locks;
  /// How many commands run under the locks, in memory that the supervisors share.
  std::atomic<int>* m_commands = nullptr;
};

}  // namespace ci_driver::process
