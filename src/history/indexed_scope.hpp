#pragma once

#include <functional>
#include <optional>

#include "attempt_index.hpp"
#include "scope_folder.hpp"

namespace ci_driver::history {

/// A scope's folder with its index, which it locks, keeps current, and rebuilds if it is corrupt.
/// Where the disk is full or read-only, it makes the index in memory.
class IndexedScope {
public:
  IndexedScope(const Sources& sources, std::string scope);

  [[nodiscard]] const ScopeFolder& folder() const { return m_folder; }
  [[nodiscard]] bool is_open() const { return m_lock || m_place == AttemptIndex::Place::memory; }

  /// Opens the index and updates it, unless the folder has no records. With a `budget`, as for
  /// `AttemptIndex::update`, it does not wait long for another process either.
  void open(std::optional<std::size_t> budget);
  void close();
  /// Calls `query` if the index is open. If the index turns out to be corrupt, it is rebuilt and
  /// `query` is called again.
  void ask(const std::function<void(AttemptIndex&)>& query);

private:
  void move_to_memory(const InfraError& error);

  ScopeFolder m_folder;
  bool m_shows_progress;
  std::optional<std::size_t> m_budget;
  AttemptIndex::Place m_place = AttemptIndex::Place::folder;
  std::optional<Fd> m_lock;
  std::optional<AttemptIndex> m_index;
};

}  // namespace ci_driver::history
