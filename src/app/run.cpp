#include "ci_driver/app/run.hpp"

#include <algorithm>

#include "attempt_recorder.hpp"
#include "ci_driver/app/expectations.hpp"
#include "ci_driver/app/history.hpp"
#include "ci_driver/app/known_tests.hpp"
#include "ci_driver/app/pass_recorder.hpp"
#include "ci_driver/app/recorded_passes.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/remembered_digest.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/history/attempt_log.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/runner.hpp"
#include "ci_driver/store/eviction.hpp"
#include "gate_scheduled.hpp"
#include "input_learner.hpp"
#include "project_identity.hpp"
#include "test_recorder.hpp"
#include "unmatched_tests.hpp"
#include "work_tree_watcher.hpp"

namespace ci_driver::app {
namespace {

run::Settings make_settings(const Project& project, const RunRequest& request,
                            run::WorkTree& work_tree) {
  return {.workspace = project.workspace,
          .results = request.results,
          .env = project.environment.variables,
          .gpu_allocator = request.gpu_allocator,
          .command = request.command,
          .services = project.services,
          .work_tree = work_tree,
          .selection = request.selection,
          .no_gpu_check = request.no_gpu_check,
          .only = request.only,
          .jobs = request.jobs,
          .each_jobs = request.each_jobs,
          .watches_all = request.watches_all,
          .is_in_copy = request.is_in_copy,
          .project =
              project.matrix.folders.empty() ? "" : project_identity(project, project.environment)};
}

/// A selector to show as an example: a cell that needs no GPU, if there is one.
std::string example_selector(const matrix::Matrix& matrix, Tier tier) {
  const auto plain = std::ranges::find_if(matrix.cells, [&](const matrix::Cell& cell) {
    return has(cell.job->when, tier) && !cell.uses_gpu() && !cell.job->is_cache() &&
           !cell.job->is_workflow_call();
  });
  return plain == matrix.cells.end() ? "all" : shell_quote(plain->id);
}

void explain_empty_schedule(const matrix::Matrix& matrix, const plan::Plan& plan,
                            const std::string& command) {
  const auto reused = std::ranges::count_if(
      plan.cells, [](const plan::PlannedCell& cell) { return cell.cached_pass.has_value(); });
  std::string why = fmt::format("; `{} plan` says why", command);
  if (reused > 0) {
    why = fmt::format(", as {} passed before on these files",
                      count_of(static_cast<std::size_t>(reused), "cell"));
  } else if (plan.changed && plan.changed->empty() && plan.count(plan::Action::run) == 0) {
    why = fmt::format(", as no file has changed ({})", printable(plan.change_origin));
  }
  log::info("nothing to run here{}\nto run cells anyway, name them, as in `{} run {}`", why,
            command, printable(example_selector(matrix, plan.tier)));
}

/// Decides what runs on this machine, and logs what is left out.
run::Schedule schedule_here(const Project& project, const plan::Plan& plan,
                            const run::Settings& settings, const RunRequest& request) {
  const bool trusts_results = request.is_plan_saved || request.only;
  const LastRuns last_runs(project, request.results, request.failed_in);
  run::Machine machine = this_machine(project.matrix, plan, settings, trusts_results);
  machine.last_run = std::bind_front(&LastRuns::of, &last_runs);
  run::Schedule schedule = make_schedule(project.matrix, plan, settings, machine);
  for (const std::string& note : schedule.notes) {
    log::info("{}", printable(note));
  }
  const Strings unknown =
      request.selection.cells.empty() ? last_runs.unknown_failed_cells() : Strings();
  if (!unknown.empty()) {
    const std::string message = fmt::format("{} failed, but this matrix has no such cell",
                                            printable(join_some(unknown, 4)));
    if (schedule.cells.empty()) {
      throw UserError("{}", message);
    }
    log::warning("{}", message);
  }
  if (schedule.cells.empty() && !request.selection.tests.empty()) {
    throw UserError("{}", explain_unmatched(project, request.selection, request.selection.tests));
  }
  if (schedule.cells.empty() && request.selection.only_failed) {
    log::info("nothing failed last time, so there is nothing to run");
  } else if (schedule.cells.empty() && request.selection.cells.empty()) {
    explain_empty_schedule(project.matrix, plan, request.command);
  } else if (schedule.cells.empty()) {
    log::info("nothing to run here");
  }
  return schedule;
}

/// The plan with what the history says of the cells that this call runs, unless that adds nothing.
/// A saved plan has its own durations, and the levels of the cells that it runs.
std::optional<plan::Plan> with_expectations(const Project& project, const plan::Plan& plan,
                                            const run::Schedule& schedule,
                                            const RunRequest& request) {
  std::vector<std::size_t> cells = schedule.cells;
  std::erase_if(cells, [&](std::size_t cell) {
    return request.is_plan_saved && plan.cells[cell].action == plan::Action::run;
  });
  Expectations found = find_expectations(
      project, plan,
      {cells, request.results, request.selection.is_partial(), request.counts_for_levels});
  if (found.is_empty()) {
    return std::nullopt;
  }
  plan::Plan informed = plan;
  informed.expectations.levels.merge(found.levels);
  if (!request.is_plan_saved) {
    informed.expectations.durations = std::move(found.durations);
  }
  return informed;
}

/// Notes the GPU cells that a local run of what the plan picks has spared. In a workflow, the gate
/// does.
void record_spared_cells(const Project& project, const plan::Plan& plan,
                         const std::vector<results::ResultFolder>& finished) {
  analysis::RunRecord run{seconds_since_1970()};
  for (const plan::PlannedCell& cell : plan.cells) {
    const bool is_cut_off = std::ranges::any_of(finished, [&](const results::ResultFolder& one) {
      return one.result.cutoff && one.result.cell == cell.id;
    });
    if (cell.gpu && (cell.action == plan::Action::reuse || is_cut_off)) {
      run.spared.push_back(cell.id);
    }
  }
  try {
    if (!run.spared.empty()) {
      append(history_sources(project), run);
    }
  } catch (const InfraError& error) {
    log::warning("what the run spared is not in the history: {}", error.what());
  }
}

void prepare_to_run(const Project& project) {
  process::catch_signals();
  store::make_room_to_run(project.services.store, project.workspace);
  prepare_state_folder(project.workspace);
}

/// The observers that record a run's learnt inputs, passes, tests and attempts, with what they
/// share.
struct Recorders {
  Recorders(const Project& project, const run::Run& run, WorkTreeWatcher& watcher,
            const RunRequest& request)
      : request(request),
        earlier(project, run, std::bind_front(&WorkTreeWatcher::start, &watcher),
                request.is_plan_saved),
        learner(project, run, watcher, earlier.cutoff().needs()),
        judge(run),
        passes(run, project.past.passes, judge, earlier.cutoff().needs()),
        tests(run, earlier, learner),
        attempts(project, run, judge, watcher, learner) {}

  /// `first` and the recorders, in the order in which they must hear of a cell.
  run::Observers after(run::RunObserver& first) {
    std::vector<run::RunObserver*> all{&first, &learner};
    if (!request.is_in_copy || request.keeps_passes) {
      all.insert(all.end(), {&passes, &tests});
    }
    if (!request.is_in_copy) {
      all.push_back(&attempts);
    }
    return run::Observers(std::move(all));
  }

  const RunRequest& request;
  RecordedPasses earlier;
  InputLearner learner;
  ReuseJudge judge;
  PassRecorder passes;
  TestRecorder tests;
  AttemptRecorder attempts;
};

/// Runs the schedule, and leaves what `report` will need to judge it.
std::vector<results::ResultFolder> execute_for_report(const run::Run& run, Recorders& recorders,
                                                      WorkTreeWatcher& watcher,
                                                      run::RunObserver& observer) {
  const fs::path last_run = run.settings.results / k_last_run_file;
  const std::string record = to_json(run.schedule.record);
  // `report` refuses this file if a power failure tears it, and a partial run is soon repeated.
  const bool is_partial = run.settings.selection.is_partial();
  write_file(last_run, record, is_partial ? Durability::checked_by_digest : Durability::synced);
  watcher.begin_run(!run.schedule.cells.empty());
  if (!run.schedule.cells.empty()) {
    watcher.begin_watching();
  }
  run::HostRunner host;
  run::Observers observers = recorders.after(observer);
  auto finished = run::execute(run, {host, recorders.earlier, observers, &recorders.learner});
  watcher.end_run();
  if (try_read_file(last_run) != record) {  // A stage has run `git clean`, or ci-driver itself.
    write_file(last_run, record);
  }
  return finished;
}

/// The key under which the workflow is to save a cell's build in GitHub's cache.
std::string github_key_of(const results::Result& result, const plan::Plan& plan) {
  const plan::PlannedCell& cell = *plan.find(result.cell);
  const auto fingerprint = result.later_fingerprint();
  return !fingerprint || fingerprint == cell.fingerprint
             ? cell.cache.github_key
             : plan::extended_key_prefix(cell.job, cell.cache.github_key, plan.commit) +
                   *fingerprint;
}

/// Adds what the `with` of a `workflow:` job reads. The values are the result's, which hold no
/// secret, and not those that the stages themselves gave the runner.
void add_outputs_for_calls(const matrix::Matrix& matrix, const results::Result& result,
                           StringMap& outputs) {
  const matrix::Cell& cell = *std::ranges::find(matrix.cells, result.cell, &matrix::Cell::id);
  if (cell.gives_result_to_call && result.status != results::Status::skipped) {
    outputs[matrix::run_step_output(matrix::k_ran_output)] = "true";
  }
  for (const auto& [name, value] : result.outputs) {
    if (cell.values_for_calls.contains(lower_ascii(name))) {
      outputs.try_emplace(matrix::run_step_output(matrix::value_output(name)), value);
    }
  }
}

StringMap step_outputs_of(const matrix::Matrix& matrix, const plan::Plan& plan,
                          const std::vector<results::ResultFolder>& finished,
                          const Recorders& recorders) {
  const std::string save =
      finished.empty() ? "" : value_or(finished.back().result.outputs, run::k_save_output);
  StringMap outputs{
      {"ci-driver-record", recorders.passes.record_artifact()},
      {"ci-driver-key-record", recorders.passes.key_record_artifact()},
      {"ci-driver-tests-record", recorders.tests.record_artifact()},
      {run::k_save_output, save},
      {"ci-driver-save-key", save.empty() ? "" : github_key_of(finished.back().result, plan)}};
  // The step succeeds if the failure is allowed, so this tells the jobs that follow it.
  if (!finished.empty() && finished.back().result.status == results::Status::failed) {
    outputs["ci-driver-failed"] = "true";
  }
  if (!finished.empty()) {
    add_outputs_for_calls(matrix, finished.back().result, outputs);
  }
  return outputs;
}

/// Says why a cell was not entered, and returns the exit code that `run` would have had.
int report_not_entered(const std::string& cell, const std::vector<results::ResultFolder>& needs) {
  if (process::caught_signal() != 0) {
    throw Interrupted("the run was cancelled");
  }
  for (const auto& [result, folder] : needs) {
    if (result.status > results::Status::passed) {
      log::write(log::Level::error, printable(fmt::format("{} needs {}, which did not pass: {}",
                                                          cell, result.cell, result.reason)));
      return static_cast<int>(result.status == results::Status::fault ? ExitCode::infra_error
                                                                      : ExitCode::failed);
    }
  }
  throw UserError("{} was not entered", cell);
}

}  // namespace

RunOutcome run_cells(const Project& project, const plan::Plan& plan, const RunRequest& request,
                     run::RunObserver& observer) {
  WorkTreeWatcher watcher(project, plan, request.snapshot);
  const run::Settings settings = make_settings(project, request, watcher);
  const run::Schedule schedule = schedule_here(project, plan, settings, request);
  const std::optional<plan::Plan> informed = with_expectations(project, plan, schedule, request);
  const run::Run run{project.matrix, informed ? *informed : plan, settings, schedule};
  if (schedule.cells.empty() && request.selection.only_failed) {
    return {};  // The last run stays the one that `report` judges.
  }

  prepare_to_run(project);
  if (!request.selection.is_partial()) {
    forget_digests_of_missing_files(project.workspace);
  }
  Recorders recorders(project, run, watcher, request);
  std::vector<results::ResultFolder> finished =
      execute_for_report(run, recorders, watcher, observer);
  recorders.attempts.tidy_up();
  if (!project.context().is_workflow_step && request.selection.is_empty()) {
    record_spared_cells(project, plan, finished);
  }

  StringMap step_outputs;
  if (project.context().is_workflow_step) {
    step_outputs = step_outputs_of(project.matrix, plan, finished, recorders);
  }
  auto no_match = judge_matches(project, run, finished);
  return {judge_scheduled(project.past.passes, schedule, std::move(finished)),
          std::move(step_outputs), std::move(no_match)};
}

int enter_cell(const Project& project, const plan::Plan& plan, RunRequest request,
               run::RunObserver& observer,
               const std::function<int(const run::PreparedCell&)>& visit) {
  request.selection.is_visit = true;
  WorkTreeWatcher watcher(project, plan, request.snapshot);
  const run::Settings settings = make_settings(project, request, watcher);
  const run::Schedule schedule = schedule_here(project, plan, settings, request);
  const run::Run run{project.matrix, plan, settings, schedule};

  prepare_to_run(project);
  Recorders recorders(project, run, watcher, request);
  run::Observers observers = recorders.after(observer);
  watcher.begin_run(true);
  watcher.begin_watching();
  std::optional<int> exit_code;
  const auto on_prepared = [&](const run::PreparedCell& cell) {
    watcher.end_run();  // What appears from here on is the user's doing.
    exit_code = visit(cell);
  };
  run::HostRunner host;
  const auto needs =
      run::execute(run, {host, recorders.earlier, observers, &recorders.learner, on_prepared});
  return exit_code ? *exit_code : report_not_entered(request.selection.cells.front(), needs);
}

void plan_as_for_failures(const RunRequest& request, TriggerChoices choices, Project& project) {
  const LastRuns last_runs(project, request.results, request.failed_in);
  const Tier tier = last_runs.recall_failures(request.selection.cells, choices);
  project.event.name = event_name_for(choices.schedule ? Tier::nightly : tier);
  project.matrix.trigger = find_trigger(project, choices);
}

std::string describe_run(const Project& project, const plan::Plan& plan, const RunRequest& request,
                         bool as_json) {
  WorkTreeWatcher watcher(project, plan, request.snapshot);
  const run::Settings settings = make_settings(project, request, watcher);
  const run::Schedule schedule = schedule_here(project, plan, settings, request);
  return run::dry_run({project.matrix, plan, settings, schedule}, as_json);
}

}  // namespace ci_driver::app
