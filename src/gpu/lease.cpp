#include "ci_driver/gpu/lease.hpp"

#include <set>

#include <fcntl.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/process/signals.hpp"
#include "common_files.hpp"
#include "ticket.hpp"

namespace ci_driver::gpu {
namespace {

constexpr Duration k_poll = std::chrono::milliseconds(50);
constexpr Duration k_probe_again = std::chrono::milliseconds(500);

fs::path lock_file(const fs::path& folder, const Device& device) {
  return folder / (device.id + ".lock");
}

/// The lock file binds all who share the folder, across containers. The device's own file binds all
/// who share `/dev`, whatever their homes.
bool try_take(const fs::path& folder, const Device& device, Lease& lease) {
  std::vector<fs::path> paths{lock_file(folder, device)};
  if (fs::exists(device.node)) {
    paths.push_back(device.node);
  }
  std::vector<Fd> locks;
  for (const fs::path& path : paths) {
    auto lock = try_lock(path);
    if (!lock) {
      return false;
    }
    locks.push_back(std::move(*lock));
  }
  lease.devices.push_back(device);
  std::ranges::move(locks, std::back_inserter(lease.locks));
  return true;
}

/// Writes who holds the lease, for people to read. If the file is another user's, it stays as it
/// is.
void sign(const fs::path& path, const std::string& holder) {
  write_all(Fd(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC)).get(),
            fmt::format("{} (pid {})", holder, ::getpid()));
}

struct Attempt {
  Lease lease;
  Strings leased;    ///< Why devices that others hold were passed over.
  Strings too_full;  ///< Why devices that nobody holds were.
};

Attempt try_acquire(const GpuAllocator& gpu_allocator, const GpuRequest& request,
                    const Inventory& inventory, const Ticket& ticket) {
  ticket.renew();
  const std::set<std::string> spoken_for = ticket.spoken_for();
  Attempt attempt;
  for (const Device& device : request.candidates(inventory)) {
    const auto too_full = request.why_too_full(device);
    Lease passed_over;
    if (attempt.lease.devices.size() == request.count) {
      break;
    }
    if (spoken_for.contains(device.id) ||
        !try_take(gpu_allocator.folder, device, too_full ? passed_over : attempt.lease)) {
      attempt.leased.push_back(device.id + " is taken by " +
                               gpu_allocator.holder_of(device).value_or("an earlier waiter"));
    } else if (too_full) {
      attempt.too_full.push_back(*too_full);
    }
  }
  return attempt;
}

}  // namespace

std::optional<Lease> GpuAllocator::acquire(
    const GpuRequest& request, const std::string& holder,
    const std::function<void(const std::string&)>& on_wait) const {
  const auto look = [&] {
    Inventory inventory = probe(host);
    if (const auto why = request.why_unmet(inventory)) {
      throw InfraError("{}", *why);
    }
    return inventory;
  };
  Inventory inventory = look();
  make_common_folder(folder);
  for (const Device& device : request.candidates(inventory)) {
    make_common_file(lock_file(folder, device));
  }
  const Ticket ticket(folder / "queue", request.candidates(inventory));
  Stopwatch since_probe;
  Stopwatch hopeless;
  std::set<bool> told;
  for (bool is_fresh = true;;) {
    Attempt attempt = try_acquire(*this, request, inventory, ticket);
    const bool has_enough = attempt.lease.devices.size() == request.count;
    if (has_enough && is_fresh) {
      for (const Device& device : attempt.lease.devices) {
        sign(lock_file(folder, device), holder);
      }
      return std::move(attempt.lease);
    }
    const bool leases_would_do =
        attempt.lease.devices.size() + attempt.leased.size() >= request.count;
    attempt.lease = {};  // Holding some while waiting for the rest could deadlock.
    if (leases_would_do) {
      hopeless = {};
    } else if (hopeless.elapsed() > memory_wait) {
      throw InfraError("{}", join_some(attempt.too_full, 3));
    }
    if (!has_enough && told.insert(leases_would_do).second) {
      on_wait(join_some(leases_would_do ? attempt.leased : attempt.too_full, 3));
    }
    if (!has_enough && !process::sleep_for(k_poll)) {
      return std::nullopt;
    }
    throw_if_interrupted();
    // The last holder may have left the device full, or broken.
    is_fresh = has_enough || since_probe.elapsed() > k_probe_again;
    if (is_fresh) {
      inventory = look();
      since_probe = {};
    }
  }
}

std::optional<std::string> GpuAllocator::holder_of(const Device& device) const {
  const fs::path path = lock_file(folder, device);
  if (fs::exists(path) && !try_lock(path)) {
    const std::string holder = try_read_file(path, k_mebibyte).value_or("");
    return holder.empty() ? "another run" : holder;
  }
  return fs::exists(device.node) && !try_lock(device.node)
             ? std::optional("a run with another home")
             : std::nullopt;
}

}  // namespace ci_driver::gpu
