#pragma once

#include "outputs.hpp"

namespace ci_driver::run {

/// Runs one cell, whose scheduled needs have passed, and writes its result however it ends. Gives
/// nothing if a signal came before it started. Throws only if its folders cannot be written.
[[nodiscard]] std::optional<results::Stored> run_cell(const Run& run, std::size_t index,
                                                      Console& console, Deliveries& deliveries);

}  // namespace ci_driver::run
