#pragma once

#include <functional>

#include "ci_driver/store/gc.hpp"

/// Keeps a store within its budget and its disk. Spare unpacked copies go first, then the rest by
/// age. What is in use stays, and a failure never goes before the passes that it voids.
namespace ci_driver::store {

/// Measures the store and evicts down to its budget. Gives what it removed.
Contents evict(const Store& store);

/// Before writing up to `bytes` into the store, so that they count even if the writer is killed.
void expect_growth(const Store& store, std::uint64_t bytes);
/// After writing `bytes` into the store. It evicts if that may be due, and else costs the same for
/// a store of any size.
void account_for_growth(const Store& store, std::uint64_t bytes);

/// Evicts until `bytes` are free at `where`, if that is on the store's disk.
void keep_free(const Store& store, const fs::path& where, std::uint64_t bytes);

/// Before a run in `workspace`. On a full disk it could write nothing, and so would never come to
/// the save that evicts.
void make_room_to_run(const Store& store, const fs::path& workspace);

/// Calls `write`, which puts about `bytes` in the store or at `where`. While it fails because the
/// store's disk is full, and there is anything left to evict, it evicts and calls it again.
void retry_when_full(const Store& store, const fs::path& where, std::uint64_t bytes,
                     const std::function<void()>& write);

}  // namespace ci_driver::store
