#include "local_entries.hpp"

#include "ci_driver/base/log.hpp"

namespace ci_driver::store {
namespace {

/// `damaged` is what was read, or nothing where the description itself is damaged.
void drop_from_slot(const Slot& slot, const std::string& key, const std::optional<Entry>& damaged,
                    const Damaged& damage) {
  if (is_kept_when_damaged(key)) {
    log::warning("{} in {} is damaged: {}", key, k_here, damage.what());
    return;
  }
  log::warning("dropping {} from {}: {}", key, k_here, damage.what());
  slot.withdraw_unless_replaced(damaged);
}

}  // namespace

std::optional<Entry> read_entry(const Slot& slot, const std::string& scope,
                                const std::string& key) {
  try {
    return slot.read();
  } catch (const TooNew& newer) {
    log::warning("{} in {} is passed over: {}", key, k_here, newer.what());
  } catch (const Damaged& damage) {
    drop_from_slot(slot, key, std::nullopt, damage);
  }
  return unreadable_entry(key, scope);
}

BlobSource blobs_in(const Slot& slot) {
  return [&slot](const std::string& digest) {
    if (auto blob = slot.blob(digest)) {
      return std::move(*blob);
    }
    throw Damaged("blob {:.12} is missing, or does not match its digest", digest);
  };
}

bool with_entry(const Slot& slot, const std::string& scope, const std::string& key,
                const std::function<void(const Entry&)>& use) {
  for (auto entry = read_entry(slot, scope, key); entry && !entry->is_unreadable;) {
    try {
      use(*entry);
      return true;
    } catch (const Damaged& damage) {
      auto current = read_entry(slot, scope, key);
      if (current == entry) {
        drop_from_slot(slot, key, entry, damage);
        return false;
      }
      entry = std::move(current);
    }
  }
  return false;
}

}  // namespace ci_driver::store
