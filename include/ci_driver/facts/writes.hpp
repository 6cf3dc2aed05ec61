#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::facts {

/// Finds by files' times the edits that fingerprints cannot show: one that was undone, and any
/// outside a repository. Times are in seconds since 1970. The matrix must outlive it.
class Writes {
public:
  /// `matrix_file` is as for `plan::InputSets`.
  Writes(const matrix::Matrix& matrix, Tier tier, fs::path workspace,
         std::optional<std::string> matrix_file);

  /// A tracked file that the cell reads and that has been written since. A cache's build may patch
  /// its sources and put them back, and a miss costs hours, so for a cache HEAD must have moved
  /// too.
  [[nodiscard]] std::optional<std::string> rewritten_input(const matrix::Cell& cell,
                                                           double since) const;

  /// The cells that read a file which has been written since, themselves or through a need.
  [[nodiscard]] Strings cells_edited(double since) const;

  /// For each cell, one file that it reads, that git does not ignore and that has been written
  /// since.
  [[nodiscard]] StringMap edited_inputs(double since) const;

private:
  /// By cell, one such file among `paths`. Products and ci-driver's own files are left out.
  [[nodiscard]] StringMap written_inputs(Strings paths, double since) const;

  const matrix::Matrix& m_matrix;
  Tier m_tier;
  fs::path m_workspace;
  std::optional<std::string> m_matrix_file;
};

}  // namespace ci_driver::facts
