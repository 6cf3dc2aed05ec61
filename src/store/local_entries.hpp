#pragma once

#include "chunks.hpp"
#include "slot.hpp"

// Reading this machine's entries, which another process may replace or evict at any moment.
namespace ci_driver::store {

inline constexpr const char* k_here = "this machine's store";

/// A damaged entry is dropped; but for one that voids a pass, it gives `unreadable_entry`.
[[nodiscard]] std::optional<Entry> read_entry(const Slot& slot, const std::string& scope,
                                              const std::string& key);

/// The source throws Damaged. It refers to `slot`.
[[nodiscard]] BlobSource blobs_in(const Slot& slot);

/// Calls `use` with the slot's entry. If that throws Damaged, the entry is dropped; unless it was
/// replaced meanwhile, and then `use` gets the new one. False if no call succeeded.
[[nodiscard]] bool with_entry(const Slot& slot, const std::string& scope, const std::string& key,
                              const std::function<void(const Entry&)>& use);

}  // namespace ci_driver::store
