#pragma once

#include <functional>

#include "ci_driver/store/gc.hpp"

/// Keeps a store within its budget and its disk. Spare unpacked copies go first, then the rest by
/// age. Expired records go even when there is room. What is in use stays, and a failure never goes
/// before the passes that it voids.
namespace ci_driver::store {

/// Measures the store and evicts down to its budget. Returns what it removed.
Contents evict(const Store& store);

/// Call this before writing up to `bytes` into the store, so that they count even if the writer is
/// killed.
void expect_growth(const Store& store, std::uint64_t bytes);
/// Call this after writing `bytes` into the store. It evicts if that may be due; otherwise it reads
/// no entry.
void account_for_growth(const Store& store, std::uint64_t bytes);

/// Evicts until `bytes` are free at `where`, if that is on the store's disk.
void keep_free(const Store& store, const fs::path& where, std::uint64_t bytes);

/// Frees a little of a full disk before a run in `workspace`. Otherwise the run could write
/// nothing, and would never reach the save that evicts.
void make_room_to_run(const Store& store, const fs::path& workspace);

/// Calls `write`, which puts about `bytes` in the store or at `where`. While it fails because the
/// store's disk is full, and there is anything left to evict, it evicts and calls it again.
void retry_when_full(const Store& store, const fs::path& where, std::uint64_t bytes,
                     const std::function<void()>& write);

}  // namespace ci_driver::store
