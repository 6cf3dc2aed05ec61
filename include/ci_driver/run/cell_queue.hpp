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
  /// With `starts_handlers`, a job with `if-needs: failed` starts whether or not a need failed.
  CellQueue(const matrix::Matrix& matrix, const plan::Plan& plan,
            const std::vector<std::size_t>& cells, bool starts_handlers = false);

  /// Starts the first waiting cell whose scheduled needs have ended as it requires, and whose
  /// footprint collides with that of no running cell. A cache runs alone.
  [[nodiscard]] std::optional<std::size_t> start_next();
  void finish(std::size_t cell, bool has_passed);
  /// If no cell is running and none can start, none is left.
  [[nodiscard]] bool has_running_cells() const { return !m_running.empty(); }

  /// Every path that its cells write or are given.
  [[nodiscard]] Strings paths() const;

private:
  enum class State { pending, passed, failed };

  [[nodiscard]] bool has_any(const std::vector<std::size_t>& cells, State state) const;
  [[nodiscard]] bool is_ready(std::size_t cell) const;
  /// Takes out the cells that will never start. One that is held back counts as failed, and a
  /// handler with no failure to handle as passed.
  void drop_unstartable();

  const matrix::Matrix& m_matrix;
  std::map<std::size_t, Footprint> m_footprints;
  std::vector<std::size_t> m_waiting;
  std::vector<std::size_t> m_running;
  std::map<std::size_t, State> m_states;
  bool m_starts_handlers;
};

}  // namespace ci_driver::run
