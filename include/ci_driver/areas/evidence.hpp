#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/results/opened_file.hpp"
#include "ci_driver/results/result.hpp"

/// Proposes `areas` and `ignore` from what a full run opened. It reads no file.
namespace ci_driver::areas {

struct WatchedCell {
  results::Result result;
  std::optional<results::AllOpened> seen;
};

/// A run that watched everything, by the ids of its cells.
struct WatchedRun {
  std::map<std::string, WatchedCell, std::less<>> cells = {};
  StringMap why_not_run = {};  ///< As a clause, where that is known.
};

/// The repository that the proposal is for.
struct Tree {
  std::string commit = {};
  Strings files = {};  ///< Sorted. A submodule ends in a slash.
  /// The links that lead to none of the files. Nobody is seen to go through one.
  Strings outward_links = {};
};

/// What is known of a job or a cache, over all its cells.
struct Evidence {
  std::string job;
  OpenedPaths opened = {};  ///< With what was learnt before, and without its `not-inputs`.
  /// Why it may read more than that, as a clause. Empty if all of it was seen.
  std::string doubt = {};
};

/// One for each name of a job or a cache, in the matrix's order.
[[nodiscard]] std::vector<Evidence> weigh(const matrix::Matrix& matrix, const WatchedRun& run,
                                          const Tree& tree);

}  // namespace ci_driver::areas
