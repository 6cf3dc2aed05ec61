#include "ci_driver/store/eviction.hpp"

#include <cerrno>
#include <cmath>
#include <limits>

#include <sys/stat.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/store/remote_gc.hpp"
#include "inventory.hpp"
#include "tally.hpp"

namespace ci_driver::store {
namespace {

constexpr double k_day = 24 * 60 * 60;

// Things go in the order of their last use, but each kind counts as this much younger than an
// unpacked copy, which takes only seconds to make again.
constexpr double k_entry_credit = 14 * k_day;
constexpr double k_costly_credit = k_entry_credit + (3 * k_day);
/// A failure may also void a pass in the remote, which eviction cannot remove.
constexpr double k_voiding_credit = k_entry_credit + (30 * k_day);

/// Eviction goes this far below the budget for each slot, so that the saves which fit before the
/// next measurement grow in number as its cost does.
constexpr std::uint64_t k_slack_per_slot = 4096;
/// Idle entries make way before the disk has less than this free, or a twentieth of itself.
constexpr std::uint64_t k_disk_reserve = 1024 * k_mebibyte;
/// With less than this free, any entry makes way for a run.
constexpr std::uint64_t k_room_to_run = 64 * k_mebibyte;
constexpr double k_low_disk_interval = 10 * 60;

/// A whole slot, or one of its unpacked copies.
struct Victim {
  const MeasuredSlot* measured;
  const CopyUsage* copy;
  double rank;   ///< The lowest goes first.
  bool is_idle;  ///< Spare, or not used for a day.
};

double credit_of(const MeasuredSlot& measured) {
  if (measured.may_void()) {
    return k_voiding_credit;
  }
  if (!measured.entry) {
    return 0;
  }
  return measured.entry->notes.contains(k_costly_note) ? k_costly_credit : k_entry_credit;
}

std::vector<Victim> in_eviction_order(const std::vector<MeasuredSlot>& slots, double now) {
  std::vector<Victim> victims;
  for (const MeasuredSlot& measured : slots) {
    const double used = std::min(measured.last_used, now);
    const bool is_idle = now - used > k_day;
    for (const CopyUsage& copy : measured.copies) {
      const bool is_spare = &copy != &measured.copies.front();
      victims.push_back(
          {&measured, &copy, is_spare ? copy.last_used - now : used, is_spare || is_idle});
    }
    victims.push_back({&measured, nullptr, used + credit_of(measured), is_idle});
  }
  std::ranges::sort(victims, {}, &Victim::rank);
  return victims;
}

/// How much of the disk to free, whatever the budget.
struct Shortage {
  std::uint64_t from_any = 0;
  std::uint64_t from_idle = 0;
};

/// Projects share the store, so a record is kept for as long as its own writer asked. One from a
/// version that did not say is kept for the longer of the default and the caller's age.
bool has_expired(const Store& store, const MeasuredSlot& measured, double now) {
  if (!measured.entry || !is_record(measured.entry->key)) {
    return false;
  }
  const double max_age =
      parse_decimal(value_or(measured.entry->notes, k_record_age_note))
          .value_or(std::max(k_default_record_age, store.options().record_age).count());
  return now - measured.last_used > max_age;
}

bool is_learnt_in_use(const Store& store, const MeasuredSlot& measured, double now) {
  return measured.entry && measured.entry->key.starts_with(k_learnt_prefix) &&
         now - measured.last_used <=
             std::max(k_default_record_age, store.options().record_age).count();
}

bool try_evict(Inventory& inventory, const Victim& victim) {
  try {
    return victim.copy ? inventory.try_remove(*victim.copy)
                       : inventory.try_remove(*victim.measured);
  } catch (const std::runtime_error& error) {
    log::warning("cannot evict {}: {}", victim.measured->slot.folder().string(), error.what());
    return false;
  }
}

struct Evicted {
  Contents removed;
  std::uint64_t freed = 0;  ///< Less than was removed, where workspaces link to copies.
};

Evicted measure_and_evict(const Store& store, const Shortage& shortage) {
  const Tally tally(store.folder());
  const auto before = tally.add(0);
  Inventory inventory(store.folder());
  const std::uint64_t slack = inventory.slots().size() * k_slack_per_slot;
  const std::uint64_t bytes_before = inventory.bytes();
  std::vector<EntryUsage> entries;
  const double now = seconds_since_1970();
  for (const Victim& victim : in_eviction_order(inventory.slots(), now)) {
    throw_if_interrupted();
    const MeasuredSlot& measured = *victim.measured;
    const bool is_wanted =
        (has_expired(store, measured, now) && !inventory.voids_a_pass(measured)) ||
        inventory.bytes() + slack > store.options().budget ||
        inventory.freed() < shortage.from_any ||
        (victim.is_idle && (inventory.freed() < shortage.from_idle ||
                            measured.state == MeasuredSlot::State::leftover));
    if (is_wanted && !is_learnt_in_use(store, measured, now) && try_evict(inventory, victim) &&
        !victim.copy && measured.entry) {
      log::debug("evicted {}", measured.entry->key);
      entries.push_back({*measured.entry, measured.bytes(), measured.last_used});
    } else if (!victim.copy && measured.has_stray_blobs) {
      measured.slot.remove_stray_blobs();
    }
  }
  tally.correct(before, inventory.bytes());
  return {{std::move(entries), bytes_before - inventory.bytes()}, inventory.freed()};
}

/// Returns the space on the store's disk, as unlimited if the disk does not say.
fs::space_info space_of(const Store& store) {
  std::error_code unknown;
  const fs::space_info space = fs::space(store.options().home, unknown);
  constexpr auto unlimited = std::numeric_limits<std::uintmax_t>::max();
  return space.capacity == 0 ? fs::space_info{unlimited, unlimited, unlimited} : space;
}

std::uint64_t missing_from(const fs::space_info& space, std::uint64_t wanted) {
  return wanted - std::min<std::uint64_t>(wanted, space.available);
}

std::uint64_t reserve_of(const fs::space_info& space) {
  return std::min<std::uint64_t>(space.capacity / 20, k_disk_reserve);
}

std::uint64_t missing_reserve(const Store& store) {
  const fs::space_info space = space_of(store);
  return missing_from(space, reserve_of(space));
}

/// Errors come from several libraries, and share only the operating system's words.
bool tells_of_a_full_disk(const std::exception& error) {
  return contains(error.what(), std::generic_category().message(ENOSPC)) ||
         contains(error.what(), std::generic_category().message(EDQUOT));
}

/// Returns the device of `path`, or of the nearest folder above it that exists.
dev_t device_under(fs::path path) {
  struct stat status{};
  while (::stat(path.c_str(), &status) != 0 && path.has_relative_path()) {
    path = path.parent_path();
  }
  return status.st_dev;
}

/// Evicts without throwing, since the save or restore before it has succeeded.
void evict_if_possible(const Store& store, const Shortage& shortage) {
  try {
    measure_and_evict(store, shortage);
  } catch (const std::runtime_error& error) {
    log::warning("cannot evict from {}: {}", store.folder().string(), error.what());
  } catch (const Interrupted&) {
    log::debug("eviction is left to the next save");
  }
}

}  // namespace

Contents evict(const Store& store) {
  return measure_and_evict(store, {.from_idle = missing_reserve(store)}).removed;
}

void expect_growth(const Store& store, std::uint64_t bytes) {
  std::ignore = Tally(store.folder()).add(bytes);
}

void account_for_growth(const Store& store, std::uint64_t bytes) {
  const auto balance = Tally(store.folder()).add(bytes);
  const double age =
      balance ? std::abs(seconds_since_1970() - static_cast<double>(balance->counted)) : 0;
  const std::uint64_t missing = missing_reserve(store);
  if (!balance || balance->bytes > store.options().budget ||
      age > gc_interval(store.options().record_age).count() ||
      (missing > 0 && (bytes >= k_mebibyte || age > k_low_disk_interval))) {
    evict_if_possible(store, {.from_idle = missing});
  }
}

void keep_free(const Store& store, const fs::path& where, std::uint64_t bytes) {
  if (const std::uint64_t missing = missing_from(space_of(store), bytes);
      missing > 0 && device_under(where) == device_under(store.folder())) {
    evict_if_possible(store, {.from_any = missing});
  }
}

void make_room_to_run(const Store& store, const fs::path& workspace) {
  keep_free(store, workspace, std::min(reserve_of(space_of(store)), k_room_to_run));
}

void retry_when_full(const Store& store, const fs::path& where, std::uint64_t bytes,
                     const std::function<void()>& write) {
  // Compression may shrink what is written by far, so it frees a part first.
  for (std::uint64_t wanted = std::max<std::uint64_t>(bytes / 4, k_mebibyte / 4);; wanted *= 2) {
    try {
      write();
      return;
    } catch (const std::runtime_error& error) {
      const bool may_be_the_stores = device_under(where) == device_under(store.folder()) ||
                                     contains(error.what(), store.folder().native());
      if (!tells_of_a_full_disk(error) || !may_be_the_stores) {
        throw;
      }
      const Evicted evicted = measure_and_evict(store, {.from_any = wanted});
      if (evicted.freed == 0 && evicted.removed.entries.empty()) {
        throw;
      }
    }
  }
}

}  // namespace ci_driver::store
