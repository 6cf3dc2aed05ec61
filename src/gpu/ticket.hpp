#pragma once

#include <set>

#include "ci_driver/gpu/inventory.hpp"

namespace ci_driver::gpu {

/// A place in the queue for GPUs: a locked file, named by its time, that lists the devices wanted.
/// The queue only makes waiting fair, so a waiter that cannot join it waits without a ticket.
class Ticket {
public:
  Ticket(const fs::path& queue, const std::vector<Device>& wanted);
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket();

  /// Shows that this waiter is awake. One that stops doing so is passed over until it starts again.
  void renew() const;
  /// The devices that earlier waiters want.
  [[nodiscard]] std::set<std::string> spoken_for() const;

private:
  fs::path m_path;
  std::optional<Fd> m_lock;
};

}  // namespace ci_driver::gpu
