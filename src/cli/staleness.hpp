#pragma once

#include "ci_driver/history/records.hpp"
#include "ci_driver/report/verdict.hpp"
#include "session.hpp"

/// What has happened since a local run, and keeps its results from speaking for the work tree.
namespace ci_driver::cli {

/// Adds to `gate_inputs` the cells that have been edited since the plan was made.
void find_edits(const Session& session, report::GateInputs& gate_inputs);

/// Adds the cells that have since failed in another workspace, or into other results.
void find_later_failures(const history::Records& records, report::GateInputs& gate_inputs);

}  // namespace ci_driver::cli
