#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/report/report.hpp"

namespace ci_driver::report {

/// What `report --json` prints.
[[nodiscard]] Json json_of(const Report& report);

}  // namespace ci_driver::report
