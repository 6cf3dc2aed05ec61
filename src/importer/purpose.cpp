#include "purpose.hpp"

#include "ci_driver/base/regex.hpp"
#include "steps.hpp"

namespace ci_driver::importer {
namespace {

/// A workflow that starts only when a pull request is opened or closed greets or tidies up.
bool follows_changes(const Node& pull_request) {
  const Strings types = texts_in(member(pull_request, "types"));
  return types.empty() || has(types, "synchronize") || has(types, "labeled") ||
         has(types, "ready_for_review");
}

bool is_only_for_tags(const Node& push) {
  return (push.find("tags") || push.find("tags-ignore")) && !push.find("branches") &&
         !push.find("branches-ignore");
}

std::optional<std::string> how_step_publishes(const Node& step) {
  static const Regex actions(
      "(?i)[-/]release|publish$|gh-pages|deploy|create-pull-request|auto-commit|github-app-token|"
      "/stale$|labeler|lock-threads|workflow-dispatch|repository-dispatch");
  static const Regex commands(
      R"((?m)^[^#\n]*?\b((?:git|docker) push|twine upload|(?:npm|cargo|uv|poetry) publish|)"
      R"(gh (?:release|pr|issue) (?:create|upload|merge|close)|mkdocs gh-deploy)\b)");
  std::string action = action_of(step);
  const std::string& pushes = member(step, "with.push").text;
  if (actions.found_in(action) ||
      (action == "docker/build-push-action" && !pushes.empty() && pushes != "false")) {
    return action;
  }
  return commands.capture(member(step, "run").text);
}

/// For a job or a workflow, without those that it calls.
std::optional<std::string> how_steps_publish(const Node& owner) {
  std::optional<std::string> how;
  for (const Node& step : member(owner, "steps").items) {
    how = how ? how : how_step_publishes(step);
  }
  for (const yaml::Entry& job : member(owner, "jobs").entries) {
    how = how ? how : how_steps_publish(job.value);
  }
  return how;
}

std::optional<std::string> how_any_publishes(const Node& owner,
                                             const std::vector<const Workflow*>& callees) {
  auto how = how_steps_publish(owner);
  for (const Workflow* callee : callees) {
    how = how ? how : how_steps_publish(callee->root);
  }
  return how;
}

/// Nightly tests often end with a job that pushes their results.
bool is_for_testing(const Workflow& workflow) {
  static const Regex of_release("(?i)release|publish|deploy|bump|update|sync");
  static const Regex tests(R"(\b(pytest|ctest|lit|unittest)\s|benchmark)");
  return !of_release.found_in(workflow.file + workflow.title()) &&
         tests.found_in(all_text(member(workflow.root, "jobs")));
}

bool polls(const Workflow& workflow) {
  return !has(workflow.events, "push") &&
         std::ranges::any_of(member(workflow.on(), "schedule").items, [](const Node& entry) {
           return !parse_unsigned(words(member(entry, "cron").text).front());
         });
}

}  // namespace

bool is_needed(const std::string& job, const Node& other) {
  return std::ranges::any_of(texts_in(member(other, "needs")),
                             std::bind_front(expr::same_name, job));
}

Strings ci_events_of(const Workflow& workflow) {
  Strings events;
  bool is_ci = false;
  for (const auto& [name, span, filters] : workflow.on().entries) {
    if (name == "merge_group" || name == "schedule" || name == "push" ||
        (name == "pull_request" && follows_changes(filters))) {
      events.push_back(name);
      is_ci |= !is_only_for_tags(filters);
    } else if (name == "workflow_dispatch" && !how_any_publishes(workflow.root, workflow.callees)) {
      events.push_back(name);
    }
  }
  // GitHub's coding agent finds its set-up by this file's name.
  return is_ci && workflow.stem() != "copilot-setup-steps" ? events : Strings();
}

std::optional<std::string> how_it_publishes(const Node& job, const Workflows& workflows) {
  return how_any_publishes(job, workflows.called_by(job));
}

bool is_privileged(const Node& job, const Workflows& workflows) {
  const Node& permissions = member(job, "permissions");
  return job.find("environment") || permissions.text == "write-all" ||
         how_it_publishes(job, workflows) ||
         std::ranges::any_of(
             words("contents packages pages deployments"),
             [&](const std::string& scope) { return member(permissions, scope).text == "write"; });
}

std::optional<std::string> why_no_ci(const Workflow& workflow, const Workflows& workflows) {
  if (has(workflow.events, "pull_request") || has(workflow.events, "merge_group") ||
      is_for_testing(workflow)) {
    return std::nullopt;
  }
  if (polls(workflow)) {
    return "It is a bot, which runs several times an hour.";
  }
  std::optional<std::string> how;
  Strings involved;
  for (const auto& [id, span, job] : workflow.jobs()) {
    if (const auto own = how_it_publishes(job, workflows)) {
      how = how.value_or(*own);
      involved.push_back(id);
    }
  }
  for (std::size_t i = 0; i < involved.size(); ++i) {
    const Node& job = *member(workflow.root, "jobs").find(involved[i]);
    for (const auto& [id, span, other] : workflow.jobs()) {
      if (is_needed(id, job) || is_needed(involved[i], other)) {
        add_unique(involved, id);
      }
    }
  }
  if (involved.size() < workflow.jobs().size()) {
    return std::nullopt;
  }
  return fmt::format("It is part of a release or a bot, which uses `{}`.", *how);
}

}  // namespace ci_driver::importer
