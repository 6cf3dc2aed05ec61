#include "indexed_scope.hpp"

#include <utility>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::history {
namespace {

using namespace std::chrono_literals;

/// Nothing if another process holds the lock for over a second, and `may_give_up`.
std::optional<Fd> wait_for_index(const fs::path& lock_file, bool may_give_up) {
  bool has_told = false;
  for (const Stopwatch waiting;; sleep_unless_interrupted(5ms)) {
    if (auto lock = try_lock(lock_file)) {
      return lock;
    }
    if (waiting.elapsed() < 1s) {
      continue;
    }
    if (may_give_up) {
      return std::nullopt;
    }
    if (!std::exchange(has_told, true)) {
      log::info("waiting for another process that is indexing the history");
    }
  }
}

}  // namespace

IndexedScope::IndexedScope(const Sources& sources, std::string scope)
    : m_folder(sources, std::move(scope)),
      m_shows_progress(sources.store.options().shows_progress) {}

void IndexedScope::open(std::optional<std::size_t> budget) {
  close();
  if (m_folder.days().empty()) {
    return;
  }
  m_budget = budget;
  try {
    m_lock = wait_for_index(AttemptIndex::lock_file(m_folder), budget.has_value());
  } catch (const InfraError& error) {
    move_to_memory(error);
  }
  ask([](AttemptIndex& /*updated*/) {});
}

void IndexedScope::close() {
  m_index.reset();
  m_lock.reset();
  m_place = AttemptIndex::Place::folder;
}

void IndexedScope::move_to_memory(const InfraError& error) {
  log::warning("the history's index in {} cannot be saved: {}", m_folder.path().string(),
               error.what());
  close();
  m_place = AttemptIndex::Place::memory;
}

void IndexedScope::ask(const std::function<void(AttemptIndex&)>& query) {
  if (!is_open()) {
    return;
  }
  const auto update_and_ask = [&] {
    if (!m_index) {
      m_index.emplace(m_folder, m_place).update(m_budget, m_shows_progress);
    }
    query(*m_index);
  };
  try {
    update_and_ask();
    return;
  } catch (const sqlite::Error& error) {
    log::info("rebuilding the history's index in {}: {}", m_folder.path().string(), error.what());
  }
  m_index.reset();
  try {
    if (m_lock) {
      AttemptIndex::discard(m_folder);
      update_and_ask();
      return;
    }
  } catch (const InfraError& error) {
    move_to_memory(error);
  }
  update_and_ask();
}

}  // namespace ci_driver::history
