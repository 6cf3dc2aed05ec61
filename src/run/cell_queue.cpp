#include "ci_driver/run/cell_queue.hpp"

#include <algorithm>

namespace ci_driver::run {

CellQueue::CellQueue(const matrix::Matrix& matrix, const plan::Plan& plan,
                     const std::vector<std::size_t>& cells, bool starts_handlers)
    : m_matrix(matrix), m_waiting(cells), m_starts_handlers(starts_handlers) {
  for (const std::size_t cell : cells) {
    m_footprints.try_emplace(cell, matrix, plan, cell);
    m_states[cell] = State::pending;
  }
  drop_unstartable();
}

std::optional<std::size_t> CellQueue::start_next() {
  const auto ready =
      std::ranges::find_if(m_waiting, [&](std::size_t cell) { return is_ready(cell); });
  if (ready == m_waiting.end()) {
    return std::nullopt;
  }
  m_running.push_back(*ready);
  m_waiting.erase(ready);
  return m_running.back();
}

bool CellQueue::has_any(const std::vector<std::size_t>& cells, State state) const {
  return std::ranges::any_of(cells, [&](std::size_t cell) {
    const auto found = m_states.find(cell);
    return found != m_states.end() && found->second == state;
  });
}

void CellQueue::drop_unstartable() {
  for (const std::size_t index : m_waiting) {  // Needs come first, so one pass is enough.
    const matrix::Cell& cell = m_matrix.cells[index];
    const std::vector<std::size_t> followed = cell.followed();
    const bool follows_failure = has_any(followed, State::failed);
    if (cell.job->handles_failure() && !m_starts_handlers && !follows_failure) {
      m_states[index] = has_any(followed, State::pending) ? State::pending : State::passed;
    } else if (has_any(cell.awaited(), State::failed) ||
               (follows_failure && cell.job->needs_passes())) {
      m_states[index] = State::failed;
    }
  }
  std::erase_if(m_waiting, [&](std::size_t cell) { return m_states[cell] != State::pending; });
}

bool CellQueue::is_ready(std::size_t cell) const {
  const auto collides = [&](std::size_t other) {
    // A cache's key must cover all that its build opens, and beside another cell that is not known.
    return m_matrix.cells[cell].job->is_cache() || m_matrix.cells[other].job->is_cache() ||
           m_footprints.at(cell).collides_with(m_footprints.at(other));
  };
  return !has_any(m_matrix.cells[cell].followed(), State::pending) &&
         !has_any(m_matrix.cells[cell].awaited(), State::pending) &&
         std::ranges::none_of(m_running, collides);
}

void CellQueue::finish(std::size_t cell, bool has_passed) {
  std::erase(m_running, cell);
  m_states[cell] = has_passed ? State::passed : State::failed;
  drop_unstartable();
}

Strings CellQueue::paths() const {
  std::set<std::string> paths;
  for (const auto& [cell, footprint] : m_footprints) {
    std::ranges::move(footprint.paths(), std::inserter(paths, paths.end()));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace ci_driver::run
