#include "project.hpp"

#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/earlier_run.hpp"
#include "ci_driver/facts/stored.hpp"
#include "ci_driver/matrix/overrides.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/run/inherited.hpp"

namespace ci_driver::cli {
namespace {

constexpr std::size_t k_largest_input = 256 * k_mebibyte;
constexpr const char* k_default_budget = "64G";

std::string first_set(const Session& session, const Strings& names) {
  for (const std::string& name : names) {
    if (const auto value = session.variable(name)) {
      return std::string(trim(*value));
    }
  }
  return "";
}

std::optional<github::Rest> open_rest(const Session& session, const github::Event& event) {
  const std::string token = first_set(session, {"GITHUB_TOKEN", "GH_TOKEN"});
  std::string api = session.variable("GITHUB_API_URL").value_or("https://api.github.com");
  api.erase(api.find_last_not_of('/') + 1);
  return token.empty()
             ? std::nullopt
             : std::optional(github::Rest{
                   api, session.variable("GITHUB_REPOSITORY").value_or(event.repository), token});
}

std::shared_ptr<const store::Remote> open_remote(const Session& session,
                                                 const matrix::Matrix& matrix) {
  const std::string address = session.variable("CI_DRIVER_STORE").value_or(matrix.store);
  if (!matrix::is_store_address(address)) {
    throw UserError(
        "CI_DRIVER_STORE must be 'github', an s3:// or https:// URL, or an absolute folder");
  }
  // The workflows set names of our own, so that an unset secret does not blank a runner's keys.
  const bool has_own = session.variable("CI_DRIVER_S3_KEY_ID").has_value();
  const store::S3Access access{
      first_set(session, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
      first_set(session, {"AWS_REGION", "AWS_DEFAULT_REGION"}),
      first_set(session, {has_own ? "CI_DRIVER_S3_KEY_ID" : "AWS_ACCESS_KEY_ID"}),
      first_set(session, {has_own ? "CI_DRIVER_S3_SECRET" : "AWS_SECRET_ACCESS_KEY"}),
      has_own ? "" : first_set(session, {"AWS_SESSION_TOKEN"})};
  return address == "github" ? nullptr : store::open_remote(address, access);
}

std::string own_scope(const Session& session, const github::Event& event) {
  const std::string ref = session.variable("GITHUB_REF").value_or(event.ref);
  const Strings parts = words(ref, "/");
  const std::string repository = session.variable("GITHUB_REPOSITORY").value_or(event.repository);
  if (!session.in_actions()) {
    return std::string(k_local_scope);
  }
  if (event.pull_request && event.pull_request->number != 0) {
    return fmt::format("pull/{}/{}", repository, event.pull_request->number);
  }
  if (ref.starts_with("refs/pull/") && parts.size() > 2) {
    return fmt::format("pull/{}/{}", repository, parts[2]);
  }
  // On other events the ref is the default branch, whosever code the workflow then checks out.
  const bool runs_its_ref =
      has(Strings{"push", "schedule", "workflow_dispatch", "merge_group"}, event.name);
  if (constexpr std::string_view heads = "refs/heads/"; runs_its_ref && ref.starts_with(heads)) {
    return "branch/" + ref.substr(heads.size());
  }
  return "run/" + session.variable("GITHUB_RUN_ID").value_or("0");
}

void apply_overrides(const Session& session, const PlanningOptions& options,
                     const github::Event& event, matrix::Matrix& matrix) {
  if (const std::string run(trim(value_or(event.inputs, "artifact_run_id"))); !run.empty()) {
    Strings names;
    for (const matrix::Wheels& wheels : matrix.wheels) {
      if (wheels.job || wheels.github) {
        names.push_back(wheels.name);
      }
    }
    if (names.empty()) {
      throw UserError("'artifact_run_id' is set, but no wheel set comes from a job or from GitHub");
    }
    std::ranges::for_each(
        names, [&](const std::string& name) { override_wheels(matrix, name, "run:" + run); });
  }
  for (const std::string& given : options.wheels) {
    const std::size_t equals = given.find('=');
    if (equals == std::string::npos) {
      throw UserError("--wheels takes NAME=run:ID, NAME=commit:SHA or NAME=dir:PATH, not '{}'",
                      given);
    }
    std::string source = given.substr(equals + 1);
    if (constexpr std::string_view dir = "dir:"; source.starts_with(dir) && source != dir) {
      const fs::path folder = fs::absolute(source.substr(dir.size())).lexically_normal();
      const fs::path relative = folder.lexically_relative(session.workspace());
      source = "dir:" + (has(relative, "..") ? folder : relative).string();
    }
    override_wheels(matrix, given.substr(0, equals), source);
  }
}

/// The plan job has a later attempt after "Re-run all jobs", and after a wait for approval.
bool is_rerun(const Session& session, const inputs::Services& services) {
  if (session.attempt() == 2 && services.rest) {
    try {
      return !services.rest->waited_for_approval(session.run_id());
    } catch (const InfraError& error) {
      log::debug("this counts as a re-run: {}", error.what());
    }
  }
  return session.attempt() > 1;
}

facts::Sources read_sources(const Session& session, const Project& project,
                            const PlanningOptions& options) {
  facts::Sources sources;
  sources.workspace = session.workspace();
  sources.event = project.event;
  sources.base = options.event.base;
  if (options.event.changed_files) {
    sources.changed_files =
        read_input(*options.event.changed_files, "the list of changed files", k_largest_input);
  }
  sources.in_actions = session.in_actions();
  sources.commit = session.variable("GITHUB_SHA").value_or("");
  sources.ref = session.variable("GITHUB_REF").value_or("");
  sources.base_branch = session.variable("GITHUB_BASE_REF").value_or("");
  sources.rest = project.services.rest;
  sources.may_reuse = !options.no_reuse && !is_rerun(session, project.services);
  sources.disabled = session.variable("CI_DRIVER_DISABLE").value_or("");
  return sources;
}

}  // namespace

github::Event read_event(const Session& session, const EventOptions& options) {
  const auto file = options.event ? options.event : session.variable("GITHUB_EVENT_PATH");
  const auto name = options.event_name ? options.event_name : session.variable("GITHUB_EVENT_NAME");
  const std::string what = "the event " + file.value_or("");
  const std::string payload = file ? read_input(*file, "the event", k_largest_input) : "";
  if (file && payload.empty()) {
    throw UserError("{} is empty", what);
  }
  github::Event event = github::parse_event(name.value_or(""), payload, what);
  if (file && event.name.empty()) {
    throw UserError("{} does not show what kind it is; say so with --event-name", what);
  }
  return event;
}

inputs::Services open_services(const Session& session, const matrix::Matrix& matrix,
                               const github::Event& event, const std::string& scope) {
  const std::string budget = session.variable("CI_DRIVER_STORE_SIZE").value_or(k_default_budget);
  if (!parse_size(budget)) {
    throw UserError("CI_DRIVER_STORE_SIZE is '{}'; write a size like 500M or 64G", budget);
  }
  const std::string& default_branch =
      event.default_branch.empty() ? matrix.branches.front() : event.default_branch;
  const Scopes scopes{scope.empty() ? own_scope(session, event) : scope,
                      "branch/" + default_branch};
  const store::Store store({session.home(), scopes, *parse_size(budget),
                            open_remote(session, matrix), session.shows_progress()});
  const auto rest = open_rest(session, event);
  std::optional<history::Records::Workflow> workflow;
  if (rest && session.in_actions()) {
    const auto& request = event.pull_request;
    workflow = {*rest, matrix.id, default_branch,
                request ? request->head_branch : scopes.own.substr(scopes.own.find('/') + 1),
                request ? request->head_repository : ""};
  }
  return {store,
          {store, workflow, session.in_actions() ? std::optional(session.run_id()) : std::nullopt},
          rest,
          session.variable("CI_DRIVER_ASSETS"),
          session.in_actions(),
          session.in_actions() ? StringMap() : run::inherited_variables(matrix, session.env())};
}

Project open_project(const Session& session, const PlanningOptions& options,
                     const plan::Plan* plan) {
  matrix::Matrix matrix = session.load_matrix(session.matrix_file());
  github::Event event = read_event(session, options.event);
  if (!plan) {
    apply_overrides(session, options, event, matrix);
  } else if (!options.wheels.empty() || options.no_reuse) {
    throw UserError(
        "--wheels and --no-reuse change the plan, so give them to `plan`, and not beside --plan");
  }
  for (const auto& [name, source] : plan ? plan->wheel_overrides : StringMap()) {
    override_wheels(matrix, name, source);
  }
  const bool follows_scope = plan && session.in_actions() && plan->scope != k_local_scope;
  inputs::Services services =
      open_services(session, matrix, event, follows_scope ? plan->scope : "");
  return {std::move(matrix), std::move(event), std::move(services)};
}

plan::Plan plan_now(const Session& session, const Project& project, const PlanningOptions& options,
                    const std::vector<std::size_t>& selection) {
  const auto& [matrix, event, services] = project;
  facts::Sources sources = read_sources(session, project, options);
  sources.may_reuse &= selection.empty();
  plan::InputSets input_sets(matrix, facts::tier_of(event.name),
                             session.matrix_file().in_workspace);
  plan::Facts facts = facts::gather(matrix, sources, input_sets);
  facts.scope = services.store.options().scopes.own;
  facts.selection = selection;
  facts::resolve_wheels(matrix, sources, services, facts);
  // The stores are asked by fingerprint, and only about what would run. That takes a draft.
  plan::Plan plan = make_plan(matrix, facts, input_sets);
  const std::string demand = event.pull_request ? facts::demand_of(plan, *event.pull_request) : "";
  plan.demand = demand;
  // Only the generated gate knows how to repeat a verdict. Another would see no jobs, and pass.
  if (session.variable("CI_DRIVER_MAY_REPEAT") == "true") {
    plan.repeats = facts::find_run_to_repeat(matrix, sources, plan, session.run_id());
  }
  if (!plan.repeats && facts::ask_stores(matrix, sources, services, plan, facts)) {
    plan = make_plan(matrix, facts, input_sets);
    plan.demand = demand;
  }
  for (const std::string& warning : plan.warnings) {
    log::warning("{}", printable(warning));
  }
  return plan;
}

plan::Plan plan_keys(const Session& session, const Project& project) {
  facts::Sources sources;
  sources.workspace = session.workspace();
  sources.in_actions = session.in_actions();
  sources.changed_files = "";
  plan::InputSets input_sets(project.matrix, Tier::presubmit, session.matrix_file().in_workspace);
  plan::Facts facts = facts::gather(project.matrix, sources, input_sets);
  if (std::ranges::any_of(project.matrix.cells, [](const matrix::Cell& cell) {
        return cell.job->is_cache() && cell.has_wheels();
      })) {
    facts::resolve_wheels(project.matrix, sources, project.services, facts);
  }
  return make_plan(project.matrix, facts, input_sets);
}

plan::Plan read_plan(const fs::path& file) {
  return plan::plan_from_json(read_input(file, "the plan", k_largest_input),
                              "the plan " + file.string());
}

}  // namespace ci_driver::cli
