#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "affected_cells.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::plan {

/// Why a cell may not run, even if another needs it.
struct Exclusion {
  Untested cause;
  std::string reason;
  bool may_lapse = false;  ///< Whether its reason can go away without a push.
};

/// A plan in the making, which each step of the planner changes in turn. Cells are named by their
/// positions in the matrix.
class Decisions {
public:
  /// `plan` describes the event and the cells, and has decided nothing.
  Decisions(const matrix::Matrix& matrix, const Facts& facts, const AffectedCells& affected,
            Plan plan);

  [[nodiscard]] const matrix::Matrix& matrix() const { return m_matrix; }
  [[nodiscard]] const Facts& facts() const { return m_facts; }
  [[nodiscard]] const AffectedCells& affected() const { return m_affected; }
  [[nodiscard]] Plan& plan() { return m_plan; }
  [[nodiscard]] std::size_t size() const { return m_matrix.cells.size(); }

  [[nodiscard]] bool runs(std::size_t cell) const {
    return m_plan.cells[cell].action == Action::run;
  }
  /// Whether none of the cell's stages applies, so that nothing can make it run.
  [[nodiscard]] bool is_idle(std::size_t cell) const { return m_is_idle[cell]; }
  /// Whether the cell is a cache that needs no build.
  [[nodiscard]] bool is_stored(std::size_t cell) const;
  [[nodiscard]] std::optional<Exclusion>& exclusion(std::size_t cell) { return m_exclusions[cell]; }

  void set(std::size_t cell, Action action, std::string reason,
           std::optional<Untested> untested = {});
  /// Makes the cell run unless it is idle, and lifts its exclusion. One that runs already keeps its
  /// reason.
  void add(std::size_t cell, const std::string& reason);
  /// Skips the cell, and keeps it out until it is added again.
  void exclude(std::size_t cell, const Exclusion& exclusion);
  void reuse_cache(std::size_t cell);

private:
  const matrix::Matrix& m_matrix;
  const Facts& m_facts;
  const AffectedCells& m_affected;
  Plan m_plan;
  std::vector<std::optional<Exclusion>> m_exclusions;
  std::vector<bool> m_is_idle;
};

}  // namespace ci_driver::plan
