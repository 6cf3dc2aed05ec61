#pragma once

#include <optional>

#include "ci_driver/results/last_run.hpp"
#include "ci_driver/run/choice.hpp"

// Keeps each cell's tests and failures in the workspace, from one local run to the next.
namespace ci_driver::run {

/// Returns nothing if the cell has not run here.
[[nodiscard]] std::optional<results::LastRun> read_last_run(const fs::path& workspace,
                                                            const std::string& cell);

/// Takes in a result. `choice` is the part of the cell that ran, or null for all of it. The cell's
/// folders must be locked.
void update_last_run(const fs::path& workspace, const results::Result& result,
                     const CellChoice* choice);

}  // namespace ci_driver::run
