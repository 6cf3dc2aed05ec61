#include "ci_driver/run/cell_queue.hpp"

#include <algorithm>

namespace ci_driver::run {

CellQueue::CellQueue(const matrix::Matrix& matrix, const plan::Plan& plan,
                     const std::vector<std::size_t>& cells)
    : m_matrix(matrix), m_waiting(cells), m_not_passed(cells.begin(), cells.end()) {
  for (const std::size_t cell : cells) {
    m_footprints.try_emplace(cell, matrix, plan, cell);
  }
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

bool CellQueue::is_ready(std::size_t cell) const {
  const auto is_owed = [&](std::size_t need) { return m_not_passed.contains(need); };
  const auto collides = [&](std::size_t other) {
    // A cache's key must cover all that its build opens, and beside another cell that is not known.
    return m_matrix.cells[cell].job->is_cache() || m_matrix.cells[other].job->is_cache() ||
           m_footprints.at(cell).collides_with(m_footprints.at(other));
  };
  return std::ranges::none_of(m_matrix.cells[cell].needs(), is_owed) &&
         std::ranges::none_of(m_running, collides);
}

void CellQueue::finish(std::size_t cell, bool has_passed) {
  std::erase(m_running, cell);
  if (has_passed) {
    m_not_passed.erase(cell);
  }
}

Strings CellQueue::paths() const {
  std::set<std::string> paths;
  for (const auto& [cell, footprint] : m_footprints) {
    std::ranges::move(footprint.paths(), std::inserter(paths, paths.end()));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace ci_driver::run
