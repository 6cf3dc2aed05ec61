#pragma once

#include <optional>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/app/project.hpp"
#include "ci_driver/app/trigger.hpp"
#include "session.hpp"

// Turns the options and the variables into the values that `app` takes.
namespace ci_driver::cli {

/// Throws a UserError for a variable whose value makes no sense.
[[nodiscard]] app::Environment read_environment(const Session& session);
[[nodiscard]] github::Event read_event(const Session& session, const EventOptions& options);

[[nodiscard]] std::optional<plan::Plan> read_saved_plan(const std::optional<std::string>& file);

/// Loads the matrix and reads the event. A `saved` plan brings its own wheel overrides and scope.
[[nodiscard]] app::Project open_project(const Session& session, const PlanningOptions& options,
                                        const std::optional<plan::Plan>& saved = std::nullopt);

[[nodiscard]] app::TriggerChoices read_trigger_choices(const PlanningOptions& options);

/// Like `open_project`, for a command that plans nothing.
[[nodiscard]] app::Project open_project_as_is(const Session& session);

/// Reads the list of changed files, if the options name one.
[[nodiscard]] app::PlanRequest read_plan_request(const PlanningOptions& options);
/// Prints the plan's warnings, and gives it back.
[[nodiscard]] plan::Plan show_warnings(plan::Plan plan);

/// The secrets that the workflows give to a job that plans, besides GitHub's random token.
[[nodiscard]] StringMap store_keys(const Session& session);

}  // namespace ci_driver::cli
