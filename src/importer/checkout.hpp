#pragma once

#include "steps.hpp"

namespace ci_driver::importer {

/// Takes the step that checks out the job's own code out of `steps`, since every cell starts with
/// that. Returns the job's `checkout` key, which is null for the default. Throws an Inexact.
[[nodiscard]] Node take_checkout(Job& job, Steps& steps);

}  // namespace ci_driver::importer
