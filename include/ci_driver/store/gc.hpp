#pragma once

#include "ci_driver/store/store.hpp"

namespace ci_driver::store {

/// An entry of this machine's store, with its use of the disk.
struct EntryUsage {
  Entry entry;
  std::uint64_t disk = 0;  ///< Its blobs and its unpacked copies.
  double last_used = 0;    ///< Seconds since 1970.
  bool is_in_use = false;
};

struct Contents {
  std::vector<EntryUsage> entries = {};  ///< Of every scope, the most recently used first.
  std::uint64_t disk = 0;                ///< With leftovers, and entries that cannot be read.
};

[[nodiscard]] Contents list(const Store& store);

/// Removes what killed processes and broken downloads left.
void sweep(const Store& store);

struct Verified {
  std::size_t whole = 0;
  Strings dropped;  ///< Each with what was wrong.
};

/// Checks every blob against its digest, and drops the damaged entries. Idle unpacked copies are
/// marked to be unpacked again, which is as quick as checking them.
[[nodiscard]] Verified verify(const Store& store);

}  // namespace ci_driver::store
