#pragma once

#include "ci_driver/app/project.hpp"
#include "ci_driver/report/verdict.hpp"

// Finds the edits since a local run that make its results out of date.
namespace ci_driver::app {

/// Adds to `gate_inputs` the cells that have been edited since the plan was made.
void find_edits(const Checkout& checkout, report::GateInputs& gate_inputs);

}  // namespace ci_driver::app
