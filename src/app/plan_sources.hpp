#pragma once

#include "ci_driver/app/plan.hpp"
#include "ci_driver/facts/gather.hpp"

namespace ci_driver::app {

/// Where the facts of the requested plan come from. In a re-run it may ask GitHub.
[[nodiscard]] facts::Sources plan_sources(const Project& project, const PlanRequest& request);

}  // namespace ci_driver::app
