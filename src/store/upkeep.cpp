#include "ci_driver/store/upkeep.hpp"

#include "chunks.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "pool.hpp"
#include "slot.hpp"

namespace ci_driver::store {
namespace {

std::vector<fs::path> pools_of(const Slot& slot) {
  std::error_code missing;
  return {fs::directory_iterator(slot.pools(), missing), fs::directory_iterator()};
}

std::optional<Entry> whole_entry(const Slot& slot) {
  try {
    return slot.read();
  } catch (const Damaged&) {
    return std::nullopt;
  }
}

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

}  // namespace

std::vector<Holding> list(const Store& store) {
  std::vector<Holding> holdings;
  for (const Slot& slot : Slot::all_in(store.folder())) {
    if (const auto entry = whole_entry(slot)) {
      holdings.push_back({*entry, entry->stored_size + (entry->size * pools_of(slot).size()),
                          slot.last_used(), slot.is_in_use()});
    }
  }
  std::ranges::sort(holdings, std::greater(), &Holding::last_used);
  return holdings;
}

std::vector<Holding> evict(const Store& store) {
  std::vector<Holding> holdings = list(store);
  std::uint64_t total = 0;
  for (const Holding& holding : holdings) {
    total += holding.disk;
  }
  std::ranges::sort(holdings, {}, [](const Holding& holding) {
    return std::pair(holding.entry.notes.contains(k_costly_note), holding.last_used);
  });
  std::vector<Holding> evicted;
  for (Holding& holding : holdings) {
    if (total > store.options().budget &&
        Slot(store.folder(), holding.entry.scope, holding.entry.key).try_remove()) {
      log::debug("evicted {}", holding.entry.key);
      total -= holding.disk;
      evicted.push_back(std::move(holding));
    }
  }
  sweep(store, std::chrono::hours(24));
  return evicted;
}

void sweep(const Store& store, Duration older_than) {
  for (const Slot& slot : Slot::all_in(store.folder())) {
    std::error_code gone;
    const Duration age = fs::file_time_type::clock::now().time_since_epoch() -
                         Duration(fs::last_write_time(slot.folder(), gone).time_since_epoch());
    if (!gone && age >= older_than && !whole_entry(slot)) {
      std::ignore = slot.try_remove();
    }
  }
}

Verified verify(const Store& store) {
  Verified verified;
  for (const Slot& slot : Slot::all_in(store.folder())) {
    try {
      const Fd use = slot.use();
      if (const auto entry = slot.read()) {
        check_blobs(store, slot, *entry);
        ++verified.whole;
      }
      for (const fs::path& pool : pools_of(slot)) {
        Pool::distrust(pool);
      }
    } catch (const Damaged& damage) {
      verified.dropped.emplace_back(damage.what());
      slot.withdraw();
      std::ignore = slot.try_remove();
    }
  }
  return verified;
}

}  // namespace ci_driver::store
