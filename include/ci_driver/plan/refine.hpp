#pragma once

#include <cstddef>
#include <map>

#include "ci_driver/plan/plan.hpp"

namespace ci_driver::plan {

/// Adds the forecasts, by cell, and reuses the cells that are cut off. It changes no other action.
[[nodiscard]] Plan refine(Plan plan, const std::map<std::size_t, Forecast>& forecasts);

}  // namespace ci_driver::plan
