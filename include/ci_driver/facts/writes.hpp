#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/git/tracked_files.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::facts {

/// Uses files' times to find the edits that fingerprints cannot show: an edit that was undone, and
/// any edit outside a repository. Times are in seconds since 1970. The matrix must outlive it.
class Writes {
public:
  /// `matrix_file` is as for `plan::InputSets`.
  Writes(const matrix::Matrix& matrix, Tier tier, fs::path workspace,
         std::optional<std::string> matrix_file);

  /// Returns a tracked file that the cell reads and that has been written after `since`. For a
  /// cache, HEAD must have moved too: its build may patch sources and restore them, and a miss
  /// costs hours.
  [[nodiscard]] std::optional<std::string> rewritten_input(const matrix::Cell& cell, double since,
                                                           git::TrackedFiles& tracked) const;

  /// Returns the cells that read a file which has been written after `since`, and their dependants.
  [[nodiscard]] Strings cells_edited(double since) const;

  /// Returns, by cell, one file that it reads and that has been written after `since`. Files that
  /// git ignores do not count.
  [[nodiscard]] StringMap edited_inputs(double since) const;

  /// Returns one of `files` that the cell reads. The products of cells do not count. Those that
  /// are `added_or_removed` count also if it has been seen to list a folder above them.
  [[nodiscard]] std::optional<std::string> find_input(const matrix::Cell& cell, Strings files,
                                                      Strings added_or_removed) const;

private:
  /// Those of `paths` that have been written, without products and ci-driver's own files.
  template <typename Paths>
  [[nodiscard]] Strings written_among(const Paths& paths, double since) const;
  /// For each cell that reads any of `paths`, one of them. The rest is as for `find_input`.
  [[nodiscard]] StringMap inputs_by_cell(const Strings& paths,
                                         const Strings& added_or_removed = {}) const;

  const matrix::Matrix& m_matrix;
  Tier m_tier;
  fs::path m_workspace;
  std::optional<std::string> m_matrix_file;
};

}  // namespace ci_driver::facts
