#pragma once

#include "ci_driver/app/report.hpp"
#include "ci_driver/report/verdict.hpp"

namespace ci_driver::app {

/// Reads the plan and the results, checks them against the work tree, and fetches the results of
/// reused cells into `downloads`. What is missing becomes a problem, which turns the gate red.
[[nodiscard]] report::GateInputs gather_gate_inputs(const Project& project,
                                                    const ReportRequest& request,
                                                    const fs::path& downloads);

}  // namespace ci_driver::app
