#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::run {

/// Answers a run's questions about the files in its workspace, which the user may edit while cells
/// run. Cells call it from several threads at once.
class WorkTree {
public:
  WorkTree() = default;
  WorkTree(const WorkTree&) = delete;
  WorkTree& operator=(const WorkTree&) = delete;
  virtual ~WorkTree() = default;

  /// Lists the files that git tracks. Returns nothing if that is unknown, as it is outside a
  /// repository; every file may then be a source.
  [[nodiscard]] virtual std::optional<inputs::Paths> tracked_files() = 0;

  /// Must be called when a cell's stages end, so that what they made is not taken for an edit.
  virtual void stages_ended(const matrix::Cell& cell) = 0;

  /// Whether the files still give the cell its planned fingerprint. False if it has none.
  [[nodiscard]] virtual bool is_as_planned(const plan::PlannedCell& cell) = 0;

  /// Returns a file that the cell reads and that has been written after `since`, even if its
  /// content is the same again.
  [[nodiscard]] virtual std::optional<std::string> rewritten_input(const matrix::Cell& cell,
                                                                   double since) = 0;

  /// Returns a file that the cell reads and that `is_wanted`. Files that have not changed after
  /// `since` may be passed over. Files that git ignores, and the products of cells, do not count.
  [[nodiscard]] virtual std::optional<std::string> find_input(
      const matrix::Cell& cell, double since,
      const std::function<bool(const std::string& path)>& is_wanted) = 0;
};

}  // namespace ci_driver::run
