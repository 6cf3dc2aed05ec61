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
  m_lock = wait_for_index(AttemptIndex::lock_file(m_folder), budget.has_value());
  ask([](AttemptIndex& /*updated*/) {});
}

void IndexedScope::close() {
  m_index.reset();
  m_lock.reset();
}

void IndexedScope::ask(const std::function<void(AttemptIndex&)>& query) {
  if (!is_open()) {
    return;
  }
  const auto update_and_ask = [&] {
    if (!m_index) {
      m_index.emplace(m_folder).update(m_budget, m_shows_progress);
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
  AttemptIndex::discard(m_folder);
  try {
    update_and_ask();
  } catch (const sqlite::Error& error) {
    throw InfraError("cannot index the history in {}: {}", m_folder.path().string(), error.what());
  }
}

}  // namespace ci_driver::history
