#pragma once

#include <optional>

#include "ci_driver/inputs/shared_inputs.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// Removes the cell's last result, so that it cannot be taken for this run's. A run of part of the
/// cell keeps the logs. The cell's folders must be locked.
void remove_earlier_result(const Run& run, std::size_t index);

/// Runs one cell, whose scheduled needs have passed. However it ends, its result is written and the
/// observer is told. Gives nothing if a signal came before it started, or if it is only visited.
/// Throws only if its folders cannot be written, or an observer throws at its end.
[[nodiscard]] std::optional<results::ResultFolder> run_cell(const Run& run, std::size_t index,
                                                            const Collaborators& with,
                                                            inputs::SharedInputs& shared);

}  // namespace ci_driver::run
