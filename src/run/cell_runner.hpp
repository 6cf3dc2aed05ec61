#pragma once

#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// Runs one cell, whose scheduled needs have passed, and writes its result however it ends. Throws
/// only if the result cannot be written.
[[nodiscard]] results::Stored run_cell(const Run& run, std::size_t index, Console& console);

}  // namespace ci_driver::run
