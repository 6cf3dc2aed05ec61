#pragma once

#include <memory>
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

  /// While the result lives, what is opened is not taken for a cell's doing.
  [[nodiscard]] virtual std::shared_ptr<void> begin_reading() { return nullptr; }

  /// Must be called when a cell's stages end, so that what they made is not taken for an edit.
  virtual void stages_ended(const matrix::Cell& cell) = 0;

  /// Whether the files still give the cell its planned fingerprint. False if it has none.
  [[nodiscard]] virtual bool is_as_planned(const plan::PlannedCell& cell) = 0;

  /// Returns a file that the cell reads and that has been written after `since`, even if its
  /// content is the same again.
  [[nodiscard]] virtual std::optional<std::string> rewritten_input(const matrix::Cell& cell,
                                                                   double since) = 0;

  /// Lists the files, as the run found them, that may have changed after `since`. Files that git
  /// ignores do not count.
  [[nodiscard]] virtual Strings maybe_changed_since(double since) = 0;

  /// Returns one of `files` that the cell reads, and that is no product of a cell. Those that are
  /// `added_or_removed` count also if it has been seen to list a folder above them.
  [[nodiscard]] virtual std::optional<std::string> find_input(const matrix::Cell& cell,
                                                              Strings files,
                                                              Strings added_or_removed) = 0;
};

}  // namespace ci_driver::run
