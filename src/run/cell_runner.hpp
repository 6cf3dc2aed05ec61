#pragma once

#include "ci_driver/run/runner.hpp"
#include "shared_state.hpp"

namespace ci_driver::run {

/// Runs one cell, whose scheduled needs have passed, and writes its result however it
/// ends. Gives nothing if a signal came before it started. Throws only if its folders cannot be
/// written.
[[nodiscard]] std::optional<results::ResultFolder> run_cell(const Run& run, std::size_t index,
                                                            const Collaborators& with,
                                                            SharedState& shared);

}  // namespace ci_driver::run
