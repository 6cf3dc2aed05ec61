#pragma once

#include "chunks.hpp"
#include "ci_driver/store/store.hpp"
#include "slot.hpp"
#include "unpacked_copy.hpp"

// Turns an entry's blobs into a tree of files. Both functions evict and try again on a full disk.
namespace ci_driver::store {

/// Puts the entry's tree at `destination`, as hard links into one of the slot's unpacked copies,
/// which it returns. Where links cannot be used, it unpacks the files there and returns null.
[[nodiscard]] std::unique_ptr<UnpackedCopy> materialize(const Store& store, const Slot& slot,
                                                        const Entry& entry,
                                                        const BlobSource& source, const Pace& pace,
                                                        const Destination& destination);

/// Unpacks the entry's tree at `destination`, as files that share nothing with the store.
void unpack_copy(const Store& store, const Entry& entry, const BlobSource& source, const Pace& pace,
                 const fs::path& destination);

}  // namespace ci_driver::store
