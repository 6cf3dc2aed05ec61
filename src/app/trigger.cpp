#include "ci_driver/app/trigger.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/git/repository.hpp"
#include "project_identity.hpp"

namespace ci_driver::app {
namespace {

StringMap params_of(const Project& project, StringMap given) {
  for (const matrix::Param& param : project.matrix.params) {
    const auto input = project.event.inputs.find(param.name);
    // An API call can leave a choice or a boolean empty.
    if (input != project.event.inputs.end() && (param.is_free_text() || !input->second.empty())) {
      given.insert(*input);
    }
  }
  return choose_params(project.matrix.params, given);
}

std::optional<std::string> schedule_of(const Project& project,
                                       const std::optional<std::string>& chosen) {
  const std::vector<matrix::Schedule>& schedules = project.matrix.schedules;
  const Strings names = schedule_names(schedules);
  if (chosen && !has(names, *chosen)) {
    throw UserError("unknown schedule '{}'; {}", printable(*chosen),
                    names.empty() ? "'nightly' names none" : suggest(*chosen, names));
  }
  if (chosen && project.event.name != "schedule") {
    throw UserError("--schedule goes with the event 'schedule', and not with '{}'",
                    printable(project.event.name));
  }
  if (chosen || project.event.name != "schedule" || names.empty()) {
    return chosen.value_or("");
  }
  const auto found = std::ranges::find(schedules, words(project.event.cron),
                                       [](const auto& schedule) { return words(schedule.cron); });
  if (found != schedules.end()) {
    return found->name;
  }
  return names.size() == 1 ? std::optional(names.front()) : std::nullopt;
}

/// The members of `github` that a checkout can tell.
StringMap github_from_git(const Project& project) {
  try {
    const auto repository = git::Repository::open(project.workspace);
    const auto head = repository ? repository->commit("HEAD") : std::nullopt;
    const auto branch = repository ? repository->branch_of("HEAD") : std::nullopt;
    return {{"sha", head ? head->id : ""},
            {"ref", branch ? "refs/heads/" + *branch : ""},
            {"repository",
             github_repository_of(project.workspace, project.environment.github.server_url)}};
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
    return {};
  }
}

/// The members of `github` that the event's payload can tell. A local run is a presubmit run, and
/// so counts as a pull request.
StringMap github_from_event(const github::Event& event) {
  StringMap members{{"event_name", event.name.empty() ? "pull_request" : event.name},
                    {"repository", event.repository},
                    {"ref", event.ref},
                    {"sha", event.after}};
  if (const auto& request = event.pull_request) {
    members["ref"] = fmt::format("refs/pull/{}/merge", request->number);
    members["head_ref"] = request->head_branch;
    members["base_ref"] = request->base_branch;
    members["sha"] = "";  // That of the merge, which is what is checked out.
  }
  return members;
}

expr::Value github_value(const Project& project) {
  const Environment& environment = project.environment;
  StringMap members{{"run_id", "0"},
                    {"run_number", "0"},
                    {"workflow", project.matrix.name},
                    {"server_url", environment.github.server_url},
                    {"api_url", environment.github.api_url}};
  StringMap variables;
  for (const char* name :
       {"sha", "ref", "head_ref", "base_ref", "repository", "run_id", "run_number", "actor"}) {
    members.try_emplace(name);
    variables[name] = value_or(environment.variables, "GITHUB_" + fold_case(name));
  }
  for (const StringMap& source :
       {github_from_git(project), github_from_event(project.event), variables}) {
    for (const auto& [name, value] : source) {
      members[name] = value.empty() ? members[name] : valid_utf8(value);
    }
  }
  const std::string ref = members["ref"];
  const std::size_t kind_end = ref.starts_with("refs/") ? ref.find('/', 5) : std::string::npos;
  members["ref_name"] = ref.substr(kind_end + 1);
  members["ref_type"] = ref.starts_with("refs/tags/") ? "tag" : "branch";
  members["repository_owner"] = members["repository"].substr(0, members["repository"].find('/'));

  expr::Object github(members.begin(), members.end());
  if (project.matrix.reads.has({"github", "event"}) && !project.event.payload.empty()) {
    github.emplace_back("event", expr::from_json(project.event.payload));
  }
  return github;
}

/// A re-run gets the first run's payload, so only REST shows later edits.
github::PullRequest current_pull_request(const Project& project) {
  github::PullRequest of_event = project.event.pull_request.value_or(github::PullRequest());
  try {
    if (project.event.pull_request && project.services.rest &&
        project.matrix.reads.has_editable()) {
      return project.services.rest->pull_request(of_event.number);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());  // The plan asks too, and warns.
  }
  return of_event;
}

}  // namespace

void follow_named_schedule(const matrix::Matrix& matrix, TriggerChoices& choices,
                           github::Event& event) {
  const std::string input = value_or(event.inputs, "schedule");
  if (!choices.schedule && has(schedule_names(matrix.schedules), input)) {
    choices.schedule = input;
  }
  if (choices.schedule && (event.name.empty() || event.name == "workflow_dispatch")) {
    event.name = "schedule";
  }
}

matrix::Trigger find_trigger(const Project& project, const TriggerChoices& choices) {
  const matrix::Reads& reads = project.matrix.reads;
  matrix::Trigger trigger{params_of(project, choices.params),
                          schedule_of(project, choices.schedule)};
  if (!reads.has({"github"}) && !reads.has({"pr"})) {
    return trigger;
  }
  const github::PullRequest request = current_pull_request(project);
  trigger.github = github_value(project);
  trigger.pull_request = matrix::pull_request_value({}, request.head_branch, request.fork);
  apply_edits({request.title, request.body, request.labels, request.draft}, trigger);
  // The plan carries these to every job, so it gets no more of a payload than is read.
  trigger.github = reads.prune("github", trigger.github);
  trigger.pull_request = reads.prune("pr", trigger.pull_request);
  return trigger;
}

}  // namespace ci_driver::app
