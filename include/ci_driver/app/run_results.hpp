#pragma once

#include <string_view>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/results/result.hpp"

// Gets the newest result of each cell of a CI run, for `run --failed`. A fork may have made the
// results, so they are untrusted. Nothing is written to the workspace.
//
// Both functions warn of what the results do not show, such as a planned cell that left none. If no
// result has a failure either, they throw a UserError, so that the run is not taken for a pass.
namespace ci_driver::app {

/// Downloads the results of the workflow run that `run` names by its id or its URL.
[[nodiscard]] std::vector<results::Result> download_results(const Project& project,
                                                            std::string_view run);

/// Reads the results anywhere below `folder`, which may be as `gh run download` leaves it. Throws a
/// UserError if there are none, or one is damaged.
[[nodiscard]] std::vector<results::Result> read_results(const matrix::Matrix& matrix,
                                                        const fs::path& folder);

}  // namespace ci_driver::app
