#pragma once

#include "chunks.hpp"
#include "ci_driver/store/store.hpp"
#include "slot.hpp"

// The threads and the disk space that the store's work takes.
namespace ci_driver::store {

[[nodiscard]] Pace local_pace(const Store& store);
[[nodiscard]] Pace remote_pace(const Store& store);

/// The disk space that an entry's blobs, description and folder take.
[[nodiscard]] std::uint64_t disk_for(const Entry& entry);
/// The disk space that the files at these positions take when they are unpacked.
[[nodiscard]] std::uint64_t disk_for(const Index& index, const std::vector<std::size_t>& files);

/// Calls `Slot::use`, and evicts if the disk is too full for the slot's folder.
[[nodiscard]] Fd use_slot(const Store& store, const Slot& slot);

}  // namespace ci_driver::store
