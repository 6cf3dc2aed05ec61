#pragma once

#include "nodes.hpp"

// What GitHub refuses in a workflow.
namespace ci_driver::importer {

void check_workflow(const Node& root, Diagnostics& diagnostics);
/// Checks a job's `with` and `secrets` against the `on` of the workflow that it calls.
void check_call(const Node& job, const Node& callee_on, Diagnostics& diagnostics);
void check_composite(const Node& action, Diagnostics& diagnostics);

}  // namespace ci_driver::importer
