#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/gpu/request.hpp"

namespace ci_driver::gpu {

/// Devices that no other ci-driver on this host uses while this lives. They are held by kernel
/// locks, which end with the process however it dies.
struct Lease {
  std::vector<Device> devices;
  std::vector<Fd> locks;
};

/// Hands out a host's devices, first come first served.
struct GpuAllocator {
  Host host;
  fs::path folder;
  /// How long to wait for memory that is in use on a device which nobody has leased.
  Duration memory_wait = std::chrono::seconds(30);

  /// Leases devices. It waits while others hold them, and tells `on_wait` why, once for each
  /// reason. Returns nothing if a signal came. Throws an InfraError if the request cannot be met,
  /// or Interrupted.
  [[nodiscard]] std::optional<Lease> acquire(
      const GpuRequest& request, const std::string& holder,
      const std::function<void(const std::string&)>& on_wait) const;

  /// Who has leased a device, if anyone has.
  [[nodiscard]] std::optional<std::string> holder_of(const Device& device) const;
};

}  // namespace ci_driver::gpu
