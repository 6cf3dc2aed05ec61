#pragma once

#include "chunks.hpp"
#include "slot.hpp"

// Reading this machine's entries, which another process may replace or evict at any moment.
namespace ci_driver::store {

inline constexpr const char* k_here = "this machine's store";

/// Reads the slot's entry, and drops it if it is damaged. A damaged failure or marker stays, and is
/// returned as `unreadable_entry`.
[[nodiscard]] std::optional<Entry> read_entry(const Slot& slot, const std::string& scope,
                                              const std::string& key);

/// Returns a source of the slot's blobs, which throws Damaged. `slot` must outlive it.
[[nodiscard]] BlobSource blobs_in(const Slot& slot);

/// Calls `use` with the slot's entry. If that throws Damaged, the entry is dropped; unless it was
/// replaced meanwhile, and then `use` gets the new one. False if no call succeeded.
[[nodiscard]] bool with_entry(const Slot& slot, const std::string& scope, const std::string& key,
                              const std::function<void(const Entry&)>& use);

}  // namespace ci_driver::store
