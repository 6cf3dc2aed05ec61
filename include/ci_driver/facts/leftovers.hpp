#pragma once

#include "ci_driver/facts/current_fingerprints.hpp"

namespace ci_driver::facts {

/// Tells a user's edits from the untracked files that stages leave behind, such as `__pycache__`.
/// Both change fingerprints, but only an edit outdates a local result.
class Leftovers {
public:
  /// Reads what earlier runs in the workspace have noted. The references must outlive this object.
  Leftovers(const plan::Plan& plan, const Snapshot& snapshot, CurrentFingerprints& fingerprints);

  /// Notes what the plan's fingerprints would be without the leftovers. Call it before any cell
  /// starts.
  void begin_run();
  /// Records the files that have appeared since the snapshot as leftovers.
  void end_run();

  /// Returns the plan's cells whose definitions or files are not as planned in the snapshot.
  [[nodiscard]] Strings outdated_cells() const;

  /// The snapshot's files without the leftovers. It has no digests.
  [[nodiscard]] Snapshot bare_snapshot() const;

private:
  [[nodiscard]] Patterns patterns() const;
  [[nodiscard]] StringMap fingerprints_without_leftovers() const;
  void save() const;

  const plan::Plan& m_plan;
  const Snapshot& m_snapshot;
  CurrentFingerprints& m_fingerprints;
  Strings m_files;  ///< The leftovers.
  /// For a planned fingerprint that covers leftovers: what it would have been without them.
  StringMap m_bare;
};

}  // namespace ci_driver::facts
