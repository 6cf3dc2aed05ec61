#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ci_driver/run/footprint.hpp"

namespace ci_driver::run {

/// Decides which of a schedule's cells may start next. It neither waits nor locks.
class CellQueue {
public:
  CellQueue(const matrix::Matrix& matrix, const plan::Plan& plan,
            const std::vector<std::size_t>& cells);

  /// Starts the first waiting cell whose scheduled needs have passed, and whose footprint collides
  /// with that of no running cell. A cache runs alone.
  [[nodiscard]] std::optional<std::size_t> start_next();
  void finish(std::size_t cell, bool has_passed);
  /// If no cell is running and none can start, those that still wait have a need that failed.
  [[nodiscard]] bool has_running_cells() const { return !m_running.empty(); }

  /// Every path that its cells write or are given.
  [[nodiscard]] Strings paths() const;

private:
  [[nodiscard]] bool is_ready(std::size_t cell) const;

  const matrix::Matrix& m_matrix;
  std::map<std::size_t, Footprint> m_footprints;
  std::vector<std::size_t> m_waiting;
  std::vector<std::size_t> m_running;
  std::set<std::size_t> m_not_passed;  ///< Waiting, running or failed.
};

}  // namespace ci_driver::run
