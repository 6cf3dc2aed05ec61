#include "ci_driver/app/project.hpp"

#include <memory>

#include "ci_driver/app/gc.hpp"
#include "ci_driver/app/scope.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/matrix/overrides.hpp"

namespace ci_driver::app {
namespace {

std::optional<github::Rest> open_rest(const GitHubVariables& github, const github::Event& event) {
  if (github.token.empty()) {
    return std::nullopt;
  }
  return github::Rest{github.api_url,
                      github.repository.empty() ? event.repository : github.repository,
                      github.token};
}

/// Null for `github`, which only the workflow's own steps can reach.
std::shared_ptr<const store::Remote> open_remote(const Environment& environment,
                                                 const matrix::Matrix& matrix) {
  const std::string address = environment.store_address.value_or(matrix.store);
  return address == "github" ? nullptr : store::open_remote(address, environment.s3);
}

const std::string& default_branch_of(const matrix::Matrix& matrix, const github::Event& event) {
  return event.default_branch.empty() ? matrix.branches.front() : event.default_branch;
}

/// Takes every wheel set that comes from a job or from GitHub from the artifacts of `run`.
void take_wheels_from_run(matrix::Matrix& matrix, const std::string& run) {
  Strings names;
  for (const matrix::Wheels& wheels : matrix.wheels) {
    if (wheels.job || wheels.github) {
      names.push_back(wheels.name);
    }
  }
  if (names.empty()) {
    throw UserError("'artifact_run_id' is set, but no wheel set comes from a job or from GitHub");
  }
  for (const std::string& name : names) {
    override_wheels(matrix, name, "run:" + run);
  }
}

void plan_with(LearntInputs learnt, Project& project) {
  project.past.learnt = project.past.learnt.for_plan_with(learnt);
  project.matrix.learnt = std::move(learnt);
}

}  // namespace

Project open_project(Environment environment, Checkout checkout, github::Event event,
                     const std::vector<WheelOverride>& wheels) {
  if (const std::string run(trim(value_or(event.inputs, "artifact_run_id"))); !run.empty()) {
    take_wheels_from_run(checkout.matrix, run);
  }
  for (const auto& [name, source] : wheels) {
    override_wheels(checkout.matrix, name, source);
  }
  Project project =
      open_project_as_is(std::move(environment), std::move(checkout), std::move(event));
  auto [learnt, is_whole] = project.past.learnt.read();
  project.matrix.is_learnt_unknown = !is_whole;
  if (!is_whole) {
    log::warning("what cells have been seen to open is unknown, so any file may be their input");
  }
  plan_with(std::move(learnt), project);
  return project;
}

Project open_project_for(const plan::Plan& plan, Environment environment, Checkout checkout,
                         github::Event event) {
  for (const auto& [name, source] : plan.wheel_overrides) {
    override_wheels(checkout.matrix, name, source);
  }
  std::optional<std::string> scope;
  if (environment.context.scope_follows_event && !plan.scope.empty() &&
      plan.scope != k_local_scope) {
    scope = plan.scope;
  }
  Project project =
      open_project_as_is(std::move(environment), std::move(checkout), std::move(event), scope);
  plan_with(plan.learnt, project);
  project.matrix.trigger = plan.trigger;
  return project;
}

std::optional<LearntInputs> read_learnt_here(Environment environment, const Checkout& checkout) {
  environment.context = {};
  environment.store_address = "github";
  const inputs::Services services = open_services(environment, checkout.matrix, {});
  auto [learnt, is_whole] = open_past(environment, checkout, {}, services).learnt.read();
  return is_whole ? std::optional(std::move(learnt)) : std::nullopt;
}

Project open_project_as_is(Environment environment, Checkout checkout, github::Event event,
                           const std::optional<std::string>& scope) {
  inputs::Services services = open_services(environment, checkout.matrix, event, scope);
  Past past = open_past(environment, checkout, event, services);
  return {std::move(checkout), std::move(event), std::move(environment), std::move(services),
          std::move(past)};
}

inputs::Services open_services(const Environment& environment, const matrix::Matrix& matrix,
                               const github::Event& event,
                               const std::optional<std::string>& scope) {
  const Scopes scopes{scope.value_or(own_scope(environment, event)),
                      "branch/" + default_branch_of(matrix, event)};
  const store::Store store({environment.home, scopes, environment.store_budget,
                            open_remote(environment, matrix), environment.shows_progress,
                            record_age(matrix)});
  return {store, open_rest(environment.github, event), environment.asset_copies,
          environment.context};
}

}  // namespace ci_driver::app
