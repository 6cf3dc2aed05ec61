#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::github {

struct PullRequest {
  std::uint64_t number = 0;
  std::string title;
  std::string body;
  Strings labels;
  bool draft = false;
  bool fork = false;
  bool is_closed = false;
  std::string head_repository;
  std::string head_branch;
  std::string head_commit;
  std::string base_branch;
  std::string base_commit;
};

/// A run of a workflow.
struct Run {
  std::uint64_t id = 0;
  std::size_t attempt = 1;
  std::string event;
  std::string conclusion;
  std::string head_repository;
  std::string head_branch;
  std::string head_commit;
  bool is_from_fork = false;
  double created = 0;  ///< Seconds since 1970.
};

/// The event that started a workflow. Fields that its payload lacks are empty.
struct Event {
  std::string name;
  std::string action;
  std::string repository;
  std::string default_branch;
  std::optional<PullRequest> pull_request;
  bool has_new_base = false;  ///< Of the pull request.
  std::optional<Run> run;     ///< Of a `workflow_run` event: the one that has ended.
  /// Of a push or a merge group. `before` is empty for a new branch.
  std::string before;
  std::string after;
  std::string ref;
  bool forced = false;
  bool deleted = false;
  StringMap inputs;     ///< Of a dispatch.
  std::string cron;     ///< Of a schedule.
  std::string payload;  ///< As JSON; empty if there is none.

  /// Whether the event only reports a change to a pull request's title, description, base, labels
  /// or draft state.
  [[nodiscard]] bool is_edit() const;
};

/// Parses an event's JSON payload, which may be empty. Throws a UserError that names `what`.
[[nodiscard]] Event parse_event(std::string name, std::string_view payload, std::string_view what);

}  // namespace ci_driver::github
