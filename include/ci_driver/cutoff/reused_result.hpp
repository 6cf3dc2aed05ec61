#pragma once

#include "ci_driver/core/run_context.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/manifest.hpp"

namespace ci_driver::cutoff {

/// An earlier pass as a later run shows it: with its tests reused, and without its logs.
[[nodiscard]] results::Result as_reused(results::Result pass);

/// Makes the result of a cell that is cut off belong to this run.
void adopt_for(const plan::Plan& plan, const plan::PlannedCell& cell, const RunContext& context,
               results::Result& result);

/// The files in which two builds from the same inputs differ, if there are any.
[[nodiscard]] std::optional<results::Unreproducible> compare_builds(const results::Manifest& before,
                                                                    const results::Manifest& now);

}  // namespace ci_driver::cutoff
