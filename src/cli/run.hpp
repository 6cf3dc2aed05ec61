#pragma once

#include "ci_driver/app/run.hpp"
#include "session.hpp"

namespace ci_driver::cli {

[[nodiscard]] app::RunRequest run_request(const Session& session, const RunOptions& options);

/// Runs one cell on behalf of another command, and shows it on standard error. Returns the exit
/// code that `run` would.
[[nodiscard]] int run_aside(const Session& session, const app::Project& project,
                            const plan::Plan& plan, const std::string& cell);

/// Carries out `request` on behalf of another command, with the stages' output on standard error.
app::RunOutcome run_on_stderr(const Session& session, const app::Project& project,
                              const plan::Plan& plan, const app::RunRequest& request);

/// Plans for `request`, gives it the snapshot that the plan was made from, and shows the warnings.
[[nodiscard]] plan::Plan plan_for(const app::Project& project, const PlanningOptions& options,
                                  app::RunRequest& request);

}  // namespace ci_driver::cli
