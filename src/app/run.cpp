#include "ci_driver/app/run.hpp"

#include <algorithm>
#include <functional>

#include "attempt_recorder.hpp"
#include "ci_driver/app/pass_recorder.hpp"
#include "ci_driver/app/recorded_passes.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/leftovers.hpp"
#include "ci_driver/facts/made_files.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/git/tracked_files.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/runner.hpp"
#include "ci_driver/store/eviction.hpp"

namespace ci_driver::app {
namespace {

/// Where git's index cannot be read, every file may be a source, as outside a repository.
std::optional<std::set<std::string>> find_tracked_files(const fs::path& workspace) {
  try {
    return git::tracked_files(workspace);
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
    return std::nullopt;
  }
}

run::Settings make_settings(const Project& project, const plan::Plan& plan,
                            const RunRequest& request, facts::MadeFiles& made) {
  const auto work_tree = std::make_shared<facts::CurrentFingerprints>(
      project.matrix, plan, project.workspace, project.matrix_file);
  const auto current_fingerprints = [&project, &plan, work_tree] {
    if (!project.context().uses_work_tree) {
      Strings planned;
      std::ranges::transform(
          plan.cells, std::back_inserter(planned),
          [](const plan::PlannedCell& cell) { return cell.fingerprint.value_or(""); });
      return planned;
    }
    return work_tree->now();
  };
  const auto rewritten_input = [&](const matrix::Cell& cell, double since) {
    if (auto file = made.overwritten_input(cell)) {
      return file;
    }
    return !project.context().uses_work_tree
               ? std::nullopt
               : facts::Writes(project.matrix, plan.tier, project.workspace, project.matrix_file)
                     .rewritten_input(cell, since);
  };
  return {.workspace = project.workspace,
          .results = request.results,
          .env = project.environment.variables,
          .gpu_allocator = request.gpu_allocator,
          .arch = project.context().arch,
          .host = project.context().host,
          .in_actions = project.context().is_workflow_step,
          .attempt = project.context().attempt,
          .command = request.command,
          .services = project.services,
          .current_fingerprints = current_fingerprints,
          .rewritten_input = rewritten_input,
          .note_made_files = std::bind_front(&facts::MadeFiles::note, &made),
          .tracked_files = std::bind_front(find_tracked_files, project.workspace),
          .selection = request.selection,
          .no_gpu_check = request.no_gpu_check,
          .only = request.only,
          .jobs = request.jobs,
          .each_jobs = request.each_jobs};
}

void explain_empty_schedule(const plan::Plan& plan) {
  const auto reused = std::ranges::count_if(
      plan.cells, [](const plan::PlannedCell& cell) { return cell.cached_pass.has_value(); });
  log::info("nothing to run here{}; `ci-driver plan` says why, and a selector runs a cell anyway",
            reused == 0 ? ""
                        : fmt::format(", as {} passed before on these files",
                                      count_of(static_cast<std::size_t>(reused), "cell")));
}

/// Decides what runs on this machine, and logs what is left out.
run::Schedule schedule_here(const matrix::Matrix& matrix, const plan::Plan& plan,
                            const run::Settings& settings, const RunRequest& request) {
  const bool trusts_results = request.is_plan_saved || request.only;
  run::Schedule schedule =
      make_schedule(matrix, plan, settings, this_machine(matrix, plan, settings, trusts_results));
  for (const std::string& note : schedule.notes) {
    log::info("{}", printable(note));
  }
  if (schedule.cells.empty()) {
    explain_empty_schedule(plan);
  }
  return schedule;
}

/// Runs the schedule, and leaves what `report` will need to judge it.
std::vector<results::ResultFolder> execute_for_report(const Project& project, const run::Run& run,
                                                      run::RunObserver& observer) {
  const fs::path last_run = run.settings.results / k_last_run_file;
  const std::string record = to_json(run.schedule.record);
  write_file(last_run, record);
  std::optional<facts::Leftovers> leftovers;
  if (project.context().uses_work_tree) {
    leftovers.emplace(run.matrix, run.plan, project.workspace, project.matrix_file);
    leftovers->begin_run();
  }
  run::HostRunner host;
  const RecordedPasses passes(run, project.past.passes);
  auto finished = run::execute(run, {host, passes, observer});
  if (leftovers) {
    leftovers->end_run();
  }
  if (try_read_file(last_run) != record) {  // A stage has run `git clean`, or ci-driver itself.
    write_file(last_run, record);
  }
  return finished;
}

StringMap step_outputs_of(const std::vector<results::ResultFolder>& finished,
                          const std::string& record_artifact) {
  const std::string save =
      finished.empty() ? "" : value_or(finished.back().result.outputs, run::k_save_output);
  return {{"ci-driver-record", record_artifact}, {run::k_save_output, save}};
}

report::Verdict judge_scheduled(const run::Schedule& schedule,
                                std::vector<results::ResultFolder> results) {
  plan::Plan scheduled;
  for (const std::size_t cell : schedule.cells) {
    scheduled.cells.push_back(schedule.record.cells[cell]);
  }
  return report::judge({std::move(scheduled), std::move(results)});
}

}  // namespace

RunOutcome run_cells(const Project& project, const plan::Plan& plan, const RunRequest& request,
                     run::RunObserver& observer) {
  facts::MadeFiles made;
  const run::Settings settings = make_settings(project, plan, request, made);
  const run::Schedule schedule = schedule_here(project.matrix, plan, settings, request);
  const run::Run run{project.matrix, plan, settings, schedule};

  process::catch_signals();
  store::make_room_to_run(project.services.store, project.workspace);
  prepare_state_folder(project.workspace);
  if (project.context().uses_work_tree && !schedule.cells.empty()) {
    made = {project.matrix, plan.tier, project.workspace, project.matrix_file};
  }
  ReuseJudge judge(run);
  PassRecorder pass_recorder(run, project.past.passes, judge);
  AttemptRecorder attempt_recorder(project, run, judge);
  run::Observers observers({&observer, &pass_recorder, &attempt_recorder});
  std::vector<results::ResultFolder> finished = execute_for_report(project, run, observers);
  attempt_recorder.tidy_up();

  StringMap step_outputs;
  if (project.context().is_workflow_step) {
    step_outputs = step_outputs_of(finished, pass_recorder.record_artifact());
  }
  return {judge_scheduled(schedule, std::move(finished)), std::move(step_outputs)};
}

std::string describe_run(const Project& project, const plan::Plan& plan, const RunRequest& request,
                         bool as_json) {
  facts::MadeFiles made;
  const run::Settings settings = make_settings(project, plan, request, made);
  const run::Schedule schedule = schedule_here(project.matrix, plan, settings, request);
  return run::dry_run({project.matrix, plan, settings, schedule}, as_json);
}

}  // namespace ci_driver::app
