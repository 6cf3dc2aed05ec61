#pragma once

#include <vector>

#include "ci_driver/github/artifacts.hpp"
#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::app {

/// What the cells of one workflow run uploaded.
struct UploadedResults {
  std::vector<results::Result> results;  ///< The newest of each cell.
  /// Why a cell's newest artifact gave no result, by the cell's slug. An older one may have.
  StringMap unreadable;
};

/// Reads the results of `matrix` out of a run's `artifacts`, without their logs and other files.
/// Throws an InfraError if a download fails.
[[nodiscard]] UploadedResults read_uploaded_results(const github::Rest& rest,
                                                    const matrix::Matrix& matrix,
                                                    const std::vector<github::Artifact>& artifacts);

/// Reads results from a folder. If it has a run's artifacts, each in a folder of its name, only the
/// cells' own count: a baseline among the others has results of earlier runs. Throws a UserError if
/// a result is damaged.
[[nodiscard]] UploadedResults read_unpacked_results(const matrix::Matrix& matrix,
                                                    const fs::path& folder);

}  // namespace ci_driver::app
