#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/plan/input_sets.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::facts {

/// The fingerprints that a plan's cells would have in the work tree. A run asks after each cell, so
/// they are computed again only if files have changed. Threads may share it.
class CurrentFingerprints {
public:
  /// `matrix` and `plan` must outlive it. `matrix_file` is as for `plan::InputSets`.
  CurrentFingerprints(const matrix::Matrix& matrix, const plan::Plan& plan, fs::path workspace,
                      std::optional<std::string> matrix_file);

  /// Scans the work tree, and returns them by cell. Returns none if it cannot be read.
  [[nodiscard]] StringMap now();
  /// Returns those that the cells had in `snapshot`, without the untracked paths that match
  /// `left_out`.
  [[nodiscard]] StringMap in(const Snapshot& snapshot, const Patterns& left_out = {});

private:
  [[nodiscard]] StringMap hash(const Checkout& checkout, const Patterns& left_out);
  [[nodiscard]] StringMap from_digests(const plan::InputSets& input_sets, const Strings& digests);

  const matrix::Matrix& m_matrix;
  const plan::Plan& m_plan;
  fs::path m_workspace;
  std::optional<std::string> m_matrix_file;
  std::mutex m_mutex;
  std::optional<plan::InputSets> m_input_sets;
  Strings m_digests;
  StringMap m_fingerprints;  ///< For `m_digests`.
};

}  // namespace ci_driver::facts
