#pragma once

#include "workflows.hpp"

// Rewriting the `if` of a job or a step.
namespace ci_driver::importer {

/// What the status functions are to give.
struct Status {
  Term success;
  Term failure;
  Term cancelled = Term::of(false);
};

[[nodiscard]] Term with_status(const Term& condition, const Status& status);
/// Whether a condition is sure to hold while nothing has failed or been cancelled.
[[nodiscard]] bool holds_if_all_is_well(const Term& condition);

/// A condition with what the event's name alone tells filled in.
[[nodiscard]] Term for_event(const Term& condition, const std::string& event);
/// The shortest spelling that means the same for all of `events`.
[[nodiscard]] Term simplest(const Term& condition, const Strings& events);
/// Whether the condition may hold for an event that the matrix takes over from `root`.
[[nodiscard]] bool can_hold(const Term& condition, const Workflow& root);

/// Every edit of a pull request plans again, and its gate replaces the last. So a job that the kind
/// of edit could skip would turn a red gate green. The result depends on the request's state
/// instead.
[[nodiscard]] Term without_activity(const Term& condition, const Workflow& root, Strings& notes);

/// Whether a matrix has this member of GitHub's `github`.
[[nodiscard]] bool is_in_matrix_github(const Term& reference);
[[nodiscard]] bool is_only_on_github(const Term& term);
/// What only GitHub knows counts in favour of running.
[[nodiscard]] Term without_what_only_github_knows(const Term& condition);

}  // namespace ci_driver::importer
