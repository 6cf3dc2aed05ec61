#include "purpose.hpp"

#include "ci_driver/base/regex.hpp"
#include "ci_driver/matrix/shell.hpp"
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

bool is_needed(const std::string& job, const Node& other) {
  return std::ranges::any_of(texts_in(member(other, "needs")),
                             std::bind_front(expr::same_name, job));
}

bool is_result(const Term& reference) {
  return reference.is_at("needs") ||
         (reference.is_under("needs") && expr::same_name(reference.path().back(), "result"));
}

bool reads_only_results(const Node& node) {
  return std::ranges::all_of(references_in(node), [](const Term& reference) {
    return is_result(reference) || has(words("env steps inputs"), reference.path().front());
  });
}

/// A script with a word for each of its expressions.
std::string outline_of_script(const Node& step) {
  std::string script;
  for (const Term& part : term_in(member(step, "run")).parts()) {
    script += part.constant() ? part.constant()->text() : "value";
  }
  return script;
}

/// Whether a step does no more than print and compare the results of jobs.
bool only_compares(const Node& step) {
  static const Regex writes(R"((?:[^0-9&>-]|^)>>?\s*"?(?:[\w/.~]|\$\{?(?:[^G{]|G[^I])))");
  static const Regex reads_more(
      R"((\[|\btest|!)\s+-[defrsx]\s|\bgrep\s+-\w*[rR]|GITHUB_(EVENT|REF|HEAD|BASE|ACTOR))");
  static const Strings words_of_shell = words("if then elif else fi while do done ! { } esac");
  static const Strings programs =
      words("echo printf jq grep test [ [[ exit true false set for case : read local -z -n");
  const std::string script = outline_of_script(step);
  const auto is_harmless = [](const Strings& command) {
    const auto program = std::ranges::find_if(command, [](const std::string& word) {
      return !has(words_of_shell, word) && !has(word, '=');
    });
    // The scanner takes `&&` and `||` inside `[[ ]]` for the end of a command.
    return program == command.end() || has(programs, *program) || has(command, "]]") ||
           has(command, "!=") || has(command, "==");
  };
  return !writes.found_in(script) && !reads_more.found_in(script) && reads_only_results(step) &&
         std::ranges::all_of(matrix::scan_shell(script).commands, is_harmless);
}

}  // namespace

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

std::optional<Strings> as_summary(const yaml::Entry& job, const Workflow& workflow,
                                  const Workflows& workflows) {
  static const Regex named("(?i)summary|gate|status|required|all.?green|all.?pass");
  static const Regex may_fail(R"(\b(exit|test|false|grep)\b|jq\s+(-e|--exit)|(?m:^\s*\[))");
  const Workflow* callee = workflows.callee_of(job.value);
  const bool is_last = std::ranges::none_of(
      workflow.jobs(), [&](const yaml::Entry& other) { return is_needed(job.name, other.value); });
  const Term condition = condition_in(job.value);
  if (!is_last || !condition.reads_status() ||
      std::ranges::none_of(references_in(job.value), is_result) ||
      !reads_only_results(member(job.value, "env")) ||
      !reads_only_results(member(job.value, "with")) ||
      condition.has([](const Term& term) { return term.applies("failure"); }) ||
      (callee && callee->jobs().size() > 1)) {
    return std::nullopt;
  }
  bool judges = false;
  Strings others;
  for (const Node& step : member(callee ? callee->jobs()[0].value : job.value, "steps").items) {
    const std::string action = action_of(step);
    const bool is_handed_all = named.found_in(job.name) && !judges &&
                               std::ranges::any_of(references_in(step), [](const Term& reference) {
                                 return reference.is_at("needs");
                               });
    if (action == "re-actors/alls-green" || (action.empty() && only_compares(step))) {
      judges |= !action.empty() || may_fail.found_in(outline_of_script(step));
    } else if (is_handed_all ||
               (!action.empty() && contains(member(step, "if").text, "failure()"))) {
      judges |= is_handed_all;
      others.push_back(title_of(step));
    } else if (action != "actions/checkout" || !named.found_in(job.name)) {
      return std::nullopt;
    }
  }
  return judges ? std::optional(others) : std::nullopt;
}

}  // namespace ci_driver::importer
