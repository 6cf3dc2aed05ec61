#pragma once

#include <vector>

#include "ci_driver/github/rest.hpp"
#include "ci_driver/plan/plan.hpp"
#include "uploaded_results.hpp"

namespace ci_driver::app {

/// Lists what went wrong in a workflow run that no result shows as a failure: a planned cell with
/// no result, one that was cancelled, or a job that failed around a cell that passed. Each is one
/// sentence, which may quote untrusted text.
[[nodiscard]] Strings find_gaps(const plan::Plan& plan, const UploadedResults& uploaded,
                                const std::vector<github::Job>& jobs);

/// Shows the first of the `gaps`, as warnings.
void warn_of_gaps(const Strings& gaps);

/// Whether any result has something for `run --failed` to run, even if that was allowed to fail.
[[nodiscard]] bool has_failure_to_run(const std::vector<results::Result>& results);

}  // namespace ci_driver::app
