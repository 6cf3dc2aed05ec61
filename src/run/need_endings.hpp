#pragma once

#include <optional>

#include "ci_driver/matrix/late_values.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// How the cell `followed` ended, if it has neither passed nor been reused. It has then left no
/// files for `follower` to take.
[[nodiscard]] std::optional<matrix::Ended> unpassed_ending(const Run& run,
                                                           const matrix::Cell& follower,
                                                           std::size_t followed);

/// What a cell of this run's schedule wrote to `GITHUB_OUTPUT`, even if it ran only in part.
[[nodiscard]] StringMap values_in_this_run(const Run& run, const matrix::Cell& cell);

}  // namespace ci_driver::run
