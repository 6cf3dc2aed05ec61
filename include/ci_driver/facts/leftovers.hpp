#pragma once

#include "ci_driver/facts/gather.hpp"

namespace ci_driver::facts {

/// Tells a user's edits from the untracked files that stages leave behind, such as `__pycache__`.
/// Both change fingerprints, but only an edit outdates a local result. What it is given must
/// outlive it.
class Leftovers {
public:
  /// Reads what earlier runs in the workspace have noted. `matrix_file` is as for
  /// `plan::InputSets`.
  Leftovers(const matrix::Matrix& matrix, const plan::Plan& plan, fs::path workspace,
            std::optional<std::string> matrix_file);

  /// Around a run of the plan.
  void begin_run();
  void end_run();

  /// The plan's cells whose definitions or files are no longer those that it was made for.
  [[nodiscard]] Strings outdated_cells() const;

private:
  [[nodiscard]] Strings fingerprints(bool with_leftovers) const;
  /// Sorted. Nothing if the repository cannot be read.
  [[nodiscard]] std::optional<Strings> edited_files() const;
  void save() const;

  const matrix::Matrix& m_matrix;
  const plan::Plan& m_plan;
  fs::path m_workspace;
  std::optional<std::string> m_matrix_file;
  Strings m_files;
  /// For a planned fingerprint that covers leftovers: what it would have been without them.
  StringMap m_bare;
  std::optional<Strings> m_edited_before;
};

}  // namespace ci_driver::facts
