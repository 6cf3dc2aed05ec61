#pragma once

#include "workflows.hpp"

// What a workflow or a job is for.
namespace ci_driver::importer {

/// The workflow's events that the matrix takes over. Empty if it is no CI for a change, a push to a
/// branch or a schedule. All dispatches become one, so a workflow that publishes keeps its own.
[[nodiscard]] Strings ci_events_of(const Workflow& workflow);

/// The action or command by which a job, or a workflow that it calls, releases something or changes
/// the repository.
[[nodiscard]] std::optional<std::string> how_it_publishes(const Node& job,
                                                          const Workflows& workflows);

/// Why a workflow that has CI's events is a release or a bot all the same.
[[nodiscard]] std::optional<std::string> why_no_ci(const Workflow& workflow,
                                                   const Workflows& workflows);

/// Whether a job may change more than its runner, and so must run for no event but its own.
[[nodiscard]] bool is_privileged(const Node& job, const Workflows& workflows);

/// Whether `other` has the job with this id in its `needs`.
[[nodiscard]] bool is_needed(const std::string& job, const Node& other);

}  // namespace ci_driver::importer
