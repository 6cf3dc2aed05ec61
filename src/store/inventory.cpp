#include "inventory.hpp"

#include <ranges>

#include <sys/stat.h>

#include "ci_driver/base/deadline.hpp"
#include "unpacked_copy.hpp"

namespace ci_driver::store {
namespace {

/// A file that has gone meanwhile counts for nothing.
void add_file(const fs::path& path, Usage& usage) {
  constexpr std::uint64_t block = 512;
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0) {
    const std::uint64_t bytes = static_cast<std::uint64_t>(status.st_blocks) * block;
    usage.bytes += bytes;
    usage.unshared += S_ISDIR(status.st_mode) || status.st_nlink == 1 ? bytes : 0;
  }
}

void add_tree(const fs::path& folder, Usage& usage) {
  add_file(folder, usage);
  std::error_code gone;
  for (const fs::directory_entry& child : fs::directory_iterator(folder, gone)) {
    if (!child.is_symlink(gone) && child.is_directory(gone)) {
      add_tree(child.path(), usage);
    } else {
      add_file(child.path(), usage);
    }
  }
}

CopyUsage measure_copy(const fs::path& folder) {
  CopyUsage copy{folder, {}, UnpackedCopy::last_used(folder)};
  add_tree(folder, copy.usage);
  return copy;
}

MeasuredSlot measure_slot(const Slot& slot) {
  MeasuredSlot measured{.slot = slot, .last_used = slot.last_used()};
  try {
    measured.entry = slot.read();
    measured.state = measured.entry ? MeasuredSlot::State::whole : MeasuredSlot::State::leftover;
  } catch (const InfraError&) {
    measured.state = MeasuredSlot::State::unreadable;
  }
  add_file(slot.folder(), measured.packed);
  std::size_t blobs = 0;
  std::error_code gone;
  for (const fs::directory_entry& child : fs::directory_iterator(slot.folder(), gone)) {
    add_file(child.path(), measured.packed);
    blobs += Slot::is_blob_or_draft(child.path().filename()) ? 1U : 0U;
  }
  measured.has_stray_blobs = measured.entry && blobs > measured.entry->blobs().size();
  std::ranges::transform(slot.copies(), std::back_inserter(measured.copies), measure_copy);
  std::ranges::sort(measured.copies, std::greater(), &CopyUsage::last_used);
  return measured;
}

}  // namespace

std::uint64_t MeasuredSlot::bytes() const {
  std::uint64_t total = packed.bytes;
  for (const CopyUsage& copy : copies) {
    total += copy.usage.bytes;
  }
  return total;
}

bool MeasuredSlot::may_void() const {
  return entry ? voided_key(entry->key).has_value() : state == State::unreadable;
}

Inventory::Inventory(const fs::path& store) {
  for (const Slot& slot : Slot::all_in(store)) {
    throw_if_interrupted();
    m_bytes += m_slots.emplace_back(measure_slot(slot)).bytes();
  }
  for (const MeasuredSlot& measured : m_slots) {
    if (measured.entry && is_voidable(measured.entry->key)) {
      m_voidable.emplace(measured.entry->key, &measured);
    }
  }
}

bool Inventory::voids_a_pass(const MeasuredSlot& measured) const {
  const auto [first, last] = m_voidable.equal_range(voided_key(measured.entry->key).value_or(""));
  return std::any_of(first, last, [](const auto& pass) { return pass.second->slot.has_entry(); });
}

void Inventory::withdraw_voided_by(const MeasuredSlot& measured) {
  if (!measured.may_void()) {
    return;
  }
  // An unreadable entry does not say which key it had, so it may hide any pass.
  const auto [first, last] = measured.entry
                                 ? m_voidable.equal_range(*voided_key(measured.entry->key))
                                 : std::pair(m_voidable.begin(), m_voidable.end());
  for (const auto& [key, voided] : std::ranges::subrange(first, last)) {
    voided->slot.withdraw();
    if (voided->slot.try_remove()) {
      count_as_removed(voided->packed);
    }
  }
  m_voidable.erase(first, last);
}

bool Inventory::try_remove(const MeasuredSlot& measured) {
  const bool is_removed = fs::exists(measured.slot.folder()) && measured.slot.try_remove([&] {
    const bool is_unchanged = measured.state == MeasuredSlot::State::leftover
                                  ? !measured.slot.has_entry()
                                  : measured.slot.last_used() == measured.last_used;
    if (is_unchanged) {
      withdraw_voided_by(measured);
    }
    return is_unchanged;
  });
  if (!is_removed) {
    return false;
  }
  count_as_removed(measured.packed);
  for (const CopyUsage& copy : measured.copies) {
    if (m_removed_copies.insert(&copy).second) {
      count_as_removed(copy.usage);
    }
  }
  return true;
}

bool Inventory::try_remove(const CopyUsage& copy) {
  if (m_removed_copies.contains(&copy) || !UnpackedCopy::try_remove(copy.folder)) {
    return false;
  }
  m_removed_copies.insert(&copy);
  count_as_removed(copy.usage);
  return true;
}

void Inventory::count_as_removed(const Usage& usage) {
  m_bytes -= std::min(m_bytes, usage.bytes);
  m_freed += usage.unshared;
}

}  // namespace ci_driver::store
