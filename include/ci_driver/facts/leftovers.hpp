#pragma once

#include "ci_driver/facts/gather.hpp"

namespace ci_driver::facts {

/// Tells a user's edits from the untracked files that stages leave behind, such as `__pycache__`.
/// Both change fingerprints, but only an edit outdates a local result.
class Leftovers {
public:
  /// Reads what earlier runs in the workspace have noted. The references must outlive this object.
  Leftovers(const matrix::Matrix& matrix, const plan::Plan& plan, fs::path workspace,
            CurrentFingerprints& fingerprints);

  /// Notes which files are untracked or edited, before the plan's cells run.
  void begin_run();
  /// Records the files that have appeared since `begin_run` as leftovers.
  void end_run();

  /// Returns the plan's cells whose definitions or files have changed since it was made.
  [[nodiscard]] Strings outdated_cells() const;

private:
  [[nodiscard]] StringMap fingerprints_without_leftovers() const;
  /// Sorted. Nothing if the repository cannot be read.
  [[nodiscard]] std::optional<Strings> edited_files() const;
  void save() const;

  const matrix::Matrix& m_matrix;
  const plan::Plan& m_plan;
  fs::path m_workspace;
  CurrentFingerprints& m_fingerprints;
  Strings m_files;  ///< The leftovers.
  /// For a planned fingerprint that covers leftovers: what it would have been without them.
  StringMap m_bare;
  std::optional<Strings> m_edited_before;
};

}  // namespace ci_driver::facts
