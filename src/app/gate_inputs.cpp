#include "gate_inputs.hpp"

#include <algorithm>
#include <iterator>

#include "ci_driver/app/plan.hpp"
#include "ci_driver/app/run.hpp"
#include "ci_driver/results/quarantine.hpp"
#include "gate_passes.hpp"
#include "staleness.hpp"

namespace ci_driver::app {
namespace {

std::optional<StringMap> callers_from(const Strings& needs) {
  if (needs.empty()) {
    return std::nullopt;
  }
  StringMap callers;
  for (const std::string& piece : needs) {
    callers.merge(report::parse_callers(piece));
  }
  return callers;
}

/// Without a plan nobody knows what should have run, so a missing one is a problem.
plan::Plan read_plan_to_judge(const Project& project, const ReportRequest& request,
                              Strings& problems) {
  if (!request.plan && project.context().is_workflow_step) {
    throw UserError("in Actions, the gate needs --plan");
  }
  const fs::path file = request.plan.value_or(request.results / k_last_run_file);
  try {
    return read_plan(file);
  } catch (const UserError& error) {
    const bool has_not_run = !request.plan && !fs::exists(file);
    problems.push_back(
        has_not_run ? fmt::format("nothing has run into {}; run `ci-driver run`, or give --plan",
                                  request.results.string())
                    : error.what());
  }
  plan::Plan empty;
  empty.name = project.matrix.name;
  return empty;
}

/// Adds what GitHub says about the run. For another run, that replaces what its plan claims.
void apply_event(const Project& project, report::GateInputs& gate_inputs) {
  const github::Event& event = project.event;
  if (event.run) {
    gate_inputs.plan.name = project.matrix.name;
    gate_inputs.plan.commit = event.run->head_commit;
    gate_inputs.conclusion = event.run->conclusion;
  } else if (event.pull_request && gate_inputs.plan.commit.empty()) {
    gate_inputs.plan.commit = event.pull_request->head_commit;
  }
}

/// A plan from CI, or a saved plan with results from elsewhere, need not be about this work tree.
bool is_about_work_tree(const Project& project, const ReportRequest& request,
                        const plan::Plan& plan) {
  return project.context().uses_work_tree &&
         (!request.plan || (plan.scope == k_local_scope && request.are_results_from_here));
}

/// A quarantine is in no fingerprint, so a result that is still current may have outlived its own.
void find_lapsed_excuses(const matrix::Matrix& matrix, report::GateInputs& gate_inputs) {
  for (const auto* stored : {&gate_inputs.results, &gate_inputs.reused_results}) {
    for (const auto& [result, folder] : *stored) {
      const matrix::Cell* cell = matrix.find_cell(result.cell);
      const plan::PlannedCell* planned = gate_inputs.plan.find(result.cell);
      if (!cell || !planned || !result.is_of(planned->fingerprint) ||
          result.status != results::Status::passed) {
        continue;
      }
      const Strings lapsed = lapsed_excuses(
          quarantined_tests(matrix.quarantine, cell->platform(), seconds_since_1970()), result);
      if (!lapsed.empty()) {
        add_unique(gate_inputs.problems,
                   fmt::format("{} excused {}, whose quarantine has ended; run `ci-driver run {}`",
                               result.cell, join_some(lapsed, 3), shell_quote(result.cell)));
      }
    }
  }
}

}  // namespace

report::GateInputs gather_gate_inputs(const Project& project, const ReportRequest& request,
                                      const fs::path& downloads) {
  report::GateInputs gate_inputs;
  gate_inputs.counts_unplanned = !request.plan;
  gate_inputs.results = results::load_results(request.results, gate_inputs.problems);
  gate_inputs.callers = callers_from(request.needs);
  gate_inputs.plan = read_plan_to_judge(project, request, gate_inputs.problems);
  apply_event(project, gate_inputs);
  gate_inputs.reused_results =
      fetch_reused_results(project.past.passes, gate_inputs.plan, downloads);
  if (is_about_work_tree(project, request, gate_inputs.plan)) {
    find_edits(project, gate_inputs);
    find_lapsed_excuses(project.matrix, gate_inputs);
    std::ranges::move(
        find_later_failures(project.past.passes, gate_inputs.plan, gate_inputs.results),
        std::back_inserter(gate_inputs.problems));
  }

  return gate_inputs;
}

}  // namespace ci_driver::app
