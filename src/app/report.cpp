#include "ci_driver/app/report.hpp"

#include <vector>

#include "ci_driver/app/cell_jobs.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "gate_history.hpp"
#include "gate_inputs.hpp"
#include "reporting.hpp"

namespace ci_driver::app {
namespace {

/// Whether the run repeats another, awaits approval, or gave up its turn to a newer one.
bool has_no_news(const github::Run& run, const plan::Plan& plan) {
  return plan.repeats || run.conclusion == "action_required" ||
         (run.conclusion == "cancelled" && plan.cells.empty());
}

/// Throws an InfraError. Run 0 is no run, and has no jobs.
std::vector<github::Job> jobs_of_run(const Project& project, std::uint64_t run) {
  return run == 0 ? std::vector<github::Job>() : require_rest(project.services).jobs(run);
}

RepeatedGate repeat_gate(const Project& project, std::uint64_t run) {
  const std::vector<github::Job> jobs = jobs_of_run(project, run);
  const github::Job* gate = find_named(jobs, gate_name(project.matrix));
  if (!gate) {
    return {false, "The gate is red: nothing runs for an edit, and no earlier gate stands.\n"};
  }
  if (gate->conclusion == "success") {
    return {true, fmt::format("The gate is green, as in run {}: {}\n", run, gate->url)};
  }
  return {
      false,
      fmt::format("The gate is red, as in run {}: {}\n"
                  "To try again, re-run the failed jobs there and then here, or all jobs here.\n",
                  run, gate->url)};
}

/// Links each cell to its log. It also notes in `gate_inputs` how the cells' jobs ended, since a
/// report on another run has no `needs` to say so.
report::Links link_to_jobs(const Project& project, report::GateInputs& gate_inputs,
                           JobsByCell& by_cell) {
  const GitHubVariables& github = project.environment.github;
  const std::uint64_t run = reported_run(project);
  report::Links links{
      github.repository.empty() ? "" : github.server_url + "/" + github.repository, run, {}};
  std::vector<github::Job> jobs;
  try {
    jobs = jobs_of_run(project, run);
  } catch (const InfraError& error) {
    log::debug("cells are linked to the run, and not to their own logs: {}", error.what());
  }
  for (const plan::PlannedCell& cell : gate_inputs.plan.cells) {
    if (const auto own = jobs_of_cell(cell, jobs)) {
      by_cell[cell.id] = *own;
      links.logs[cell.id] = own->url;
      gate_inputs.workflow_endings[cell.id] = own->conclusion;
    } else {
      links.logs[cell.id] = cell.action == plan::Action::run ? links.to_run(run) : "";
    }
  }
  return links;
}

/// Only a branch's own code, with its own wheels and parameters, shows how the branch stands.
bool is_baseline(const github::Event& event, const report::GateInputs& gate_inputs) {
  const plan::Plan& plan = gate_inputs.plan;
  return plan.tier == Tier::postsubmit && plan.wheel_overrides.empty() &&
         plan.trigger.params.empty() && !gate_inputs.results.empty() && !event.pull_request;
}

std::optional<RunObservations> observations_of(const Project& project,
                                               const report::GateInputs& gate_inputs) {
  if (!project.context().is_workflow_step || project.event.run) {
    return std::nullopt;
  }
  RunObservations observations{gate_inputs.plan.learnt, {}};
  for (const auto& [result, folder] : gate_inputs.results) {
    if (result.observation) {
      observations.results.push_back(result);
    }
  }
  return observations;
}

}  // namespace

std::optional<Project> open_project_to_report(Environment environment, Checkout checkout,
                                              github::Event event) {
  if (event.run) {
    const inputs::Services services = open_services(environment, checkout.matrix, event);
    event.pull_request = require_rest(services).pull_request_of(*event.run);
    if (!event.pull_request) {
      log::info("no open pull request has {:.10} as its head, so there is nothing to comment on",
                event.run->head_commit);
      return std::nullopt;
    }
  }
  return open_project_as_is(std::move(environment), std::move(checkout), std::move(event));
}

Judgement judge_run(const Project& project, const ReportRequest& request, Strings& warnings) {
  auto downloads = std::make_unique<TemporaryFolder>();
  report::GateInputs gate_inputs = gather_gate_inputs(project, request, downloads->path());
  if (const auto& run = project.event.run; run && has_no_news(*run, gate_inputs.plan)) {
    log::info("run {} started no cell, so the comments stay as they are", run->id);
    return NoNews();
  }
  if (const auto earlier_run = gate_inputs.plan.repeats) {
    return repeat_gate(project, *earlier_run);
  }
  const bool becomes_baseline = is_baseline(project.event, gate_inputs);
  auto observations = observations_of(project, gate_inputs);
  JobsByCell jobs;
  report::Links links = link_to_jobs(project, gate_inputs, jobs);
  std::optional<results::Baseline> baseline;
  warn_if_fails("the baseline cannot be read", warnings,
                [&] { baseline = project.past.baselines.fetch(*downloads / "baseline"); });
  report::Report report =
      make_report(std::move(gate_inputs), std::move(baseline), std::move(links));
  warn_if_fails("the report leaves out the history", warnings,
                [&] { consult_history(project, request.results, jobs, report); });
  auto record = record_of_run(project, report.verdict, jobs);
  return JudgedRun{std::move(report), becomes_baseline, std::move(downloads),
                   std::move(observations), std::move(record)};
}

}  // namespace ci_driver::app
