#include "folder_place.hpp"

#include <random>

#include <sys/file.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "locked_folder.hpp"
#include "unpacked_copy.hpp"

namespace ci_driver::store {
namespace {

// No folder's name starts with a dot, so these cannot clash with the tree's.
constexpr const char* k_gate_lock = ".gate";
constexpr const char* k_members_lock = ".members";
constexpr const char* k_markers = ".markers";
constexpr const char* k_tree_state = ".state";

constexpr const char* k_copy_tree = "tree";

std::string random_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

Fd wait_for_lock(const fs::path& file, Lock kind) {
  while (true) {
    if (auto lock = try_lock(file, kind)) {
      return std::move(*lock);
    }
    sleep_unless_interrupted(std::chrono::milliseconds(20));
  }
}

}  // namespace

Fd FolderPlace::enter_gate() const {
  return wait_for_lock(m_folder / k_gate_lock, Lock::exclusive);
}

bool FolderPlace::join() {
  const bool is_first = try_lock(m_folder / k_members_lock).has_value();
  if (is_first) {
    empty_locked_folder(m_folder / k_gate_lock);
  }
  m_membership = wait_for_lock(m_folder / k_members_lock, Lock::shared);
  m_marker = m_folder / k_markers / random_name();
  append_file(m_marker, "");
  return is_first;
}

void FolderPlace::vouch() const {
  fs::remove(m_marker);
}

bool FolderPlace::leave() {
  // Closing is not enough: another thread may just have forked, with a copy of the descriptor.
  ::flock(m_membership.get(), LOCK_UN);
  m_membership.close();
  return try_lock(m_folder / k_members_lock).has_value();
}

bool FolderPlace::is_vouched_for() const {
  std::error_code missing;
  return fs::is_empty(m_folder / k_markers, missing) && !missing;
}

/// The files are never synced, so a state holds only until the machine restarts.
Catalog FolderPlace::state() const {
  const std::string boot = boot_id();
  const std::string bytes = try_read_file(m_folder / k_tree_state).value_or("");
  try {
    return !bytes.empty() && bytes.starts_with(boot)
               ? decode_catalog(std::string_view(bytes).substr(boot.size()))
               : Catalog();
  } catch (const Damaged& damage) {
    log::debug("{} is unpacked again: {}", m_tree.string(), damage.what());
    return {};
  }
}

/// Only stamps and contents matter here, so where the bytes are stored is left out.
void FolderPlace::set_state(const Catalog& state) const {
  Catalog bare{state.items};
  for (auto& [path, item] : bare.items) {
    item.blobs.clear();
    item.size = 0;
  }
  write_file(m_folder / k_tree_state, boot_id() + encode_catalog(bare),
             Durability::checked_by_digest);
}

void FolderPlace::take_copy(const Slot& slot) const {
  std::vector<std::pair<double, fs::path>> copies;
  for (const fs::path& copy : slot.copies()) {
    copies.emplace_back(UnpackedCopy::last_used(copy), copy);
  }
  std::ranges::sort(copies, std::greater());
  for (const auto& [used, copy] : copies) {
    if (const auto lock = try_lock(copy / k_copy_lock)) {
      std::error_code unsettled;
      fs::rename(copy / k_settled, m_folder / k_tree_state, unsettled);
      if (!unsettled) {
        fs::rename(copy / k_copy_tree, m_tree, unsettled);
      }
      remove_locked_folder(copy / k_copy_lock);
      if (!unsettled) {
        return;
      }
    }
  }
}

void FolderPlace::return_copy(const Slot& slot) const {
  const fs::path copy = slot.copies_folder() / random_name();
  if (const auto lock =
          fs::is_directory(fs::symlink_status(m_tree)) && fs::exists(m_folder / k_tree_state)
              ? try_lock(copy / k_copy_lock)
              : std::nullopt) {
    fs::rename(m_tree, copy / k_copy_tree);
    fs::rename(m_folder / k_tree_state, copy / k_settled);
  }
}

void FolderPlace::remove() const {
  remove_locked_folder(m_folder / k_gate_lock);
}

void FolderPlace::sweep(const fs::path& folder) {
  std::error_code missing;
  for (const fs::directory_entry& place : fs::directory_iterator(folder, missing)) {
    try {
      const auto gate = try_lock(place.path() / k_gate_lock);
      if (gate && try_lock(place.path() / k_members_lock)) {
        remove_locked_folder(place.path() / k_gate_lock);
      }
    } catch (const std::runtime_error& error) {
      log::debug("{} stays: {}", place.path().string(), error.what());
    }
  }
}

}  // namespace ci_driver::store
