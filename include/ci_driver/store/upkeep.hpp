#pragma once

#include "ci_driver/base/duration.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::store {

/// An entry of this machine's store.
struct Holding {
  Entry entry;
  std::uint64_t disk = 0;  ///< Its blobs and its unpacked copies.
  double last_used = 0;    ///< Seconds since 1970.
  bool is_in_use = false;
};

/// Of every scope, the most recently used first.
[[nodiscard]] std::vector<Holding> list(const Store& store);

/// Removes entries until the store fits its budget: the least recently used first, costly ones
/// last, and none that is in use. Gives what it removed.
std::vector<Holding> evict(const Store& store);

/// Removes what killed processes and broken downloads left.
void sweep(const Store& store, Duration older_than);

struct Verified {
  std::size_t whole = 0;
  Strings dropped;  ///< Each with what was wrong.
};

/// Checks every blob against its digest, and drops the damaged entries. Unpacked copies that no job
/// has are no longer trusted: unpacking them again is as quick as checking them.
[[nodiscard]] Verified verify(const Store& store);

}  // namespace ci_driver::store
