#include "ci_driver/store/gc.hpp"

#include "chunks.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/store/lasting_folder.hpp"
#include "inventory.hpp"
#include "unpacked_copy.hpp"

namespace ci_driver::store {
namespace {

void check_blobs(const Store& store, const Slot& slot, const Entry& entry) {
  const Strings blobs = entry.blobs();
  for_each_chunk(blobs.size(), {usable_cpus(), store.options().shows_progress}, "checked",
                 [&](std::size_t i) {
                   if (!slot.blob(blobs[i])) {
                     throw Damaged("{}: blob {:.12} is missing, or does not match its digest",
                                   entry.key, blobs[i]);
                   }
                 });
}

/// False if it holds a damaged entry, which is then withdrawn.
bool verify_slot(const Store& store, Inventory& inventory, const MeasuredSlot& measured,
                 Verified& verified) {
  const Slot& slot = measured.slot;
  const Fd use = slot.use();
  const Fd filling = slot.fill();  // Else an entry that is being replaced would seem damaged.
  try {
    if (const auto entry = slot.read()) {
      check_blobs(store, slot, *entry);
      ++verified.whole;
    }
    std::ranges::for_each(slot.copies(), UnpackedCopy::distrust);
  } catch (const TooNew&) {
    log::info("{} is a later version's, and is not checked", slot.folder().string());
  } catch (const Damaged& damage) {
    verified.dropped.emplace_back(damage.what());
    inventory.withdraw_voided_by(measured);
    slot.withdraw();
    return false;
  }
  return true;
}

}  // namespace

Contents list(const Store& store) {
  const Inventory inventory(store.folder());
  Contents contents{.disk = inventory.bytes()};
  for (const MeasuredSlot& measured : inventory.slots()) {
    if (measured.entry) {
      contents.entries.push_back(
          {*measured.entry, measured.bytes(), measured.last_used, measured.slot.is_in_use()});
    }
  }
  std::ranges::sort(contents.entries, std::greater(), &EntryUsage::last_used);
  return contents;
}

void sweep(const Store& store) {
  sweep_folder_places(store);
  for (const Slot& slot : Slot::all_in(store.folder())) {
    if (!slot.has_entry()) {
      std::ignore = slot.try_remove();
    }
  }
}

Verified verify(const Store& store) {
  Verified verified;
  Inventory inventory(store.folder());
  for (const MeasuredSlot& measured : inventory.slots()) {
    if (measured.slot.has_entry() && !verify_slot(store, inventory, measured, verified)) {
      std::ignore = measured.slot.try_remove();
    }
  }
  return verified;
}

}  // namespace ci_driver::store
