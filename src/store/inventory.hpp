#pragma once

#include <set>
#include <unordered_map>

#include "slot.hpp"

namespace ci_driver::store {

/// What some files take on disk.
struct Usage {
  std::uint64_t bytes = 0;
  std::uint64_t unshared = 0;  ///< The part that no workspace links to, which removing them frees.
};

struct CopyUsage {
  fs::path folder;
  Usage usage;
  double last_used = 0;
};

/// A slot as it was found on disk.
struct MeasuredSlot {
  enum class State {
    whole,
    unreadable,  ///< Its entry is damaged, or a later version's.
    leftover,    ///< It has no entry.
  };

  Slot slot;
  State state = State::leftover;
  std::optional<Entry> entry = {};
  double last_used = 0;                ///< Seconds since 1970.
  Usage packed = {};                   ///< All but its copies.
  std::vector<CopyUsage> copies = {};  ///< The most recently used first.
  bool has_stray_blobs = false;        ///< A killed save left them beside a whole entry.

  [[nodiscard]] std::uint64_t bytes() const;
  /// Whether it is, or may be, a failure or a marker that voids a pass.
  [[nodiscard]] bool may_void() const;
};

/// Every slot of a store, measured. This is the work that grows with the store.
class Inventory {
public:
  explicit Inventory(const fs::path& store);

  [[nodiscard]] const std::vector<MeasuredSlot>& slots() const { return m_slots; }
  /// The store's size, less what has been removed.
  [[nodiscard]] std::uint64_t bytes() const { return m_bytes; }
  /// The disk space that removals have freed.
  [[nodiscard]] std::uint64_t freed() const { return m_freed; }

  /// Removes the slot, unless it is in use or has been used since it was measured.
  bool try_remove(const MeasuredSlot& measured);
  bool try_remove(const CopyUsage& copy);
  /// Whether the store still has a pass, in any scope, that this whole entry voids.
  [[nodiscard]] bool voids_a_pass(const MeasuredSlot& measured) const;
  /// Withdraws the passes that `measured` may void, in every scope. Call it before removing that
  /// slot.
  void withdraw_voided_by(const MeasuredSlot& measured);

private:
  void count_as_removed(const Usage& usage);

  std::vector<MeasuredSlot> m_slots;
  std::unordered_multimap<std::string, const MeasuredSlot*> m_voidable;
  std::set<const CopyUsage*> m_removed_copies;
  std::uint64_t m_bytes = 0;
  std::uint64_t m_freed = 0;
};

}  // namespace ci_driver::store
