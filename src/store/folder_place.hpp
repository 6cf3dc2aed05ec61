#pragma once

#include "catalog.hpp"
#include "slot.hpp"

namespace ci_driver::store {

/// Where jobs find a lasting folder's tree while they use it. Between jobs, the tree is an unpacked
/// copy in a slot, so the next job unpacks only what differs.
///
/// Its *members* are the jobs that use it. Each holds a kernel lock and leaves a marker, which only
/// an orderly end removes. So a killed job needs no handling of its own.
class FolderPlace {
public:
  explicit FolderPlace(fs::path tree) : m_tree(std::move(tree)), m_folder(m_tree.parent_path()) {}

  [[nodiscard]] const fs::path& tree() const { return m_tree; }

  /// Waits until no other job is joining or leaving. The other functions need this lock.
  [[nodiscard]] Fd enter_gate() const;
  /// Returns true if there is no other member. The place is then empty.
  [[nodiscard]] bool join();
  /// Says that what this member has written is fit to be saved.
  void vouch() const;
  /// Returns true if there is no other member.
  [[nodiscard]] bool leave();
  /// Whether every member that has left has vouched for what it wrote.
  [[nodiscard]] bool is_vouched_for() const;

  /// Empty if it has none, or cannot be read.
  [[nodiscard]] Catalog state() const;
  void set_state(const Catalog& state) const;

  /// Moves one of the slot's unpacked copies here, if it has any.
  void take_copy(const Slot& slot) const;
  /// Moves the tree and its state to the slot.
  void return_copy(const Slot& slot) const;
  void remove() const;

  /// Removes the places in `folder` that have no member.
  static void sweep(const fs::path& folder);

private:
  fs::path m_tree;
  fs::path m_folder;
  fs::path m_marker;
  Fd m_membership;
};

}  // namespace ci_driver::store
