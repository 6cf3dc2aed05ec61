#pragma once

#include "ci_driver/facts/gather.hpp"

// Every edit to a pull request starts a run, and GitHub wants a gate from the newest run: a skipped
// one counts as green, and a missing one as pending. So a run for an edit that changes nothing
// repeats the verdict of the run that did the work.
namespace ci_driver::facts {

/// Computes `Plan::demand` from a draft plan, which is made before any store is asked.
[[nodiscard]] std::string demand_of(const matrix::Matrix& matrix, const plan::Plan& draft,
                                    const github::PullRequest& request);

/// Finds the earlier run whose verdict the workflow run `own` can repeat, for `Plan::repeats`.
/// Returns nothing in any doubt.
[[nodiscard]] std::optional<std::uint64_t> find_run_to_repeat(const matrix::Matrix& matrix,
                                                              const Sources& sources,
                                                              const plan::Plan& draft,
                                                              std::uint64_t own);

}  // namespace ci_driver::facts
