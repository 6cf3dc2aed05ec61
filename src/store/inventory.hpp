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
struct Stock {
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
  /// Whether it may be all that hides a pass.
  [[nodiscard]] bool may_void() const;
};

/// Every slot of a store, measured. This is the work that grows with the store.
class Inventory {
public:
  explicit Inventory(const fs::path& store);

  [[nodiscard]] const std::vector<Stock>& stocks() const { return m_stocks; }
  /// What is left of the store.
  [[nodiscard]] std::uint64_t bytes() const { return m_bytes; }
  /// What the disk has gained.
  [[nodiscard]] std::uint64_t freed() const { return m_freed; }

  /// False if it is in use, or has been used since it was measured.
  bool try_remove(const Stock& stock);
  bool try_remove(const CopyUsage& copy);
  /// Whether the store still has a pass, in any scope, that this whole entry voids.
  [[nodiscard]] bool voids_a_pass(const Stock& stock) const;
  /// Withdraws the passes that `stock` may hide, in every scope. It must come before its removal.
  void withdraw_voided_by(const Stock& stock);

private:
  void count_as_removed(const Usage& usage);

  std::vector<Stock> m_stocks;
  std::unordered_multimap<std::string, const Stock*> m_voidable;
  std::set<const CopyUsage*> m_removed_copies;
  std::uint64_t m_bytes = 0;
  std::uint64_t m_freed = 0;
};

}  // namespace ci_driver::store
