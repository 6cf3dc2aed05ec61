#pragma once

#include <set>
#include <string>

#include "ci_driver/github/artifacts.hpp"
#include "ci_driver/plan/plan.hpp"

// Reads the plans that other workflow runs uploaded. Both functions throw an InfraError if the
// artifact cannot be downloaded, and a UserError if it holds no plan.
namespace ci_driver::facts {

[[nodiscard]] plan::Plan fetch_plan(const github::Rest& rest, const github::Artifact& artifact);

/// The fingerprints of the cells that the plan set out to run, and the ids of those that were to
/// run all their tests.
[[nodiscard]] std::set<std::string> work_planned_by(const github::Rest& rest,
                                                    const github::Artifact& artifact);

}  // namespace ci_driver::facts
