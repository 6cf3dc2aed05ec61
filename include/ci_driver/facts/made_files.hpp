#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::facts {

/// Watches a local run for untracked files that cells name and that they make themselves, as in
/// `make && build/tests`. Such a file is no input: it must neither void the pass that made it, nor
/// give a cache another key than CI's. The matrix must outlive this.
class MadeFiles {
public:
  /// Must be made before the first cell starts. `start` must outlive it.
  MadeFiles(const matrix::Matrix& matrix, Snapshot& start);

  /// Records what has been written when the stages of `cell` end, so that later fingerprints
  /// leave it out. Any thread may call it. If it fails, the files count as inputs.
  void note(const matrix::Cell& cell) const;
  /// Returns a file that `cell` names, that no cell had made before this run, and that has been
  /// overwritten. That may be the user's edit, so the cell must run once more before it is reused.
  [[nodiscard]] std::optional<std::string> overwritten_input(const matrix::Cell& cell) const;

private:
  class Watch;
  std::shared_ptr<Watch> m_watch;  ///< Null also if the repository cannot be read.
};

}  // namespace ci_driver::facts
