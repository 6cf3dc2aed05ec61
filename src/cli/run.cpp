#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/console/run_log.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/leftovers.hpp"
#include "ci_driver/facts/made_files.hpp"
#include "ci_driver/facts/own_files.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/git/tracked_files.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/report/views.hpp"
#include "ci_driver/run/recording.hpp"
#include "ci_driver/run/runner.hpp"
#include "ci_driver/store/eviction.hpp"
#include "project.hpp"

namespace ci_driver::cli {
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

run::Settings make_settings(const Session& session, const app::Project& project,
                            const plan::Plan& plan, const RunOptions& options,
                            facts::MadeFiles& made) {
  const auto work_tree = std::make_shared<facts::CurrentFingerprints>(
      project.matrix, plan, session.workspace(), session.matrix_file().in_workspace);
  const auto current_fingerprints = [&session, &plan, work_tree] {
    if (!session.context().uses_work_tree) {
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
    return !session.context().uses_work_tree
               ? std::nullopt
               : facts::Writes(project.matrix, plan.tier, session.workspace(),
                               session.matrix_file().in_workspace)
                     .rewritten_input(cell, since);
  };
  return {.workspace = session.workspace(),
          .results = session.results_folder(options.files),
          .env = session.env(),
          .gpu_allocator = session.gpu_allocator(),
          .arch = project.context().arch,
          .host = project.context().host,
          .in_actions = session.context().is_workflow_step,
          .attempt = session.context().attempt,
          .command = session.command(),
          .services = project.services,
          .current_fingerprints = current_fingerprints,
          .rewritten_input = rewritten_input,
          .note_made_files = std::bind_front(&facts::MadeFiles::note, &made),
          .tracked_files = std::bind_front(find_tracked_files, session.workspace()),
          .selection = {options.selectors, options.stages},
          .no_gpu_check = options.no_gpu_check,
          .only = options.only,
          .jobs = options.jobs,
          .each_jobs = options.each_jobs.value_or(std::max<std::size_t>(usable_cpus(), 2))};
}

/// The results' folder may hold other things besides, so it is not taken whole.
std::vector<fs::path> files_of_run(const Session& session, const app::Project& project,
                                   const RunOptions& options) {
  std::vector<fs::path> files{options.files.plan.value_or("")};
  if (options.files.results) {
    const fs::path results = session.results_folder(options.files);
    files.push_back(results / k_last_run_file);
    for (const matrix::Cell& cell : project.matrix.cells) {
      files.push_back(results / slug(cell.id));
    }
  }
  return files;
}

/// The cells of this run alone, judged as the gate would judge them.
report::Verdict judge_run(const run::Schedule& schedule,
                          std::vector<results::ResultFolder> results) {
  plan::Plan own;
  for (const std::size_t cell : schedule.cells) {
    own.cells.push_back(schedule.record.cells[cell]);
  }
  return report::judge({std::move(own), std::move(results)});
}

/// Runs the schedule, and leaves what `report` will need to judge it.
std::vector<results::ResultFolder> execute_for_report(const Session& session, const run::Run& run,
                                                      run::RunObserver& observer) {
  const fs::path last_run = run.settings.results / k_last_run_file;
  const std::string record = to_json(run.schedule.record);
  write_file(last_run, record);
  std::optional<facts::Leftovers> leftovers;
  if (session.context().uses_work_tree) {
    leftovers.emplace(run.matrix, run.plan, session.workspace(),
                      session.matrix_file().in_workspace);
    leftovers->begin_run();
  }
  run::HostRunner host;
  const run::RecordedPasses passes(run);
  auto finished = run::execute(run, {host, passes, observer});
  if (leftovers) {
    leftovers->end_run();
  }
  if (try_read_file(last_run) != record) {  // A stage has run `git clean`, or ci-driver itself.
    write_file(last_run, record);
  }
  return finished;
}

/// Tells the workflow's later steps what is left for them to keep.
void set_job_outputs(const Session& session, const std::vector<results::ResultFolder>& finished,
                     const std::string& record_artifact) {
  const std::string save =
      finished.empty() ? "" : value_or(finished.back().result.outputs, run::k_save_output);
  session.set_outputs({{"ci-driver-record", record_artifact}, {run::k_save_output, save}});
}

int exit_code_of(const report::Verdict& verdict) {
  using report::State;
  if (const int signal = process::caught_signal(); signal != 0) {
    return 128 + signal;
  }
  if (verdict.count(State::fault) > 0) {
    return exit_with(ExitCode::infra_error);
  }
  return exit_with(verdict.count(State::failed) + verdict.count(State::missing) > 0
                       ? ExitCode::failed
                       : ExitCode::good);
}

}  // namespace

int execute(const Session& session, const RunOptions& options) {
  const auto given =
      options.files.plan ? std::optional(app::read_plan(*options.files.plan)) : std::nullopt;
  const app::Project project = open_project(session, options.planning, given);
  if (session.context().uses_work_tree) {
    facts::note_own_files(session.workspace(), files_of_run(session, project, options));
  }
  return run_cells(session, project, given ? *given : plan_and_warn(project, options.planning),
                   options, STDOUT_FILENO);
}

int run_cells(const Session& session, const app::Project& project, const plan::Plan& plan,
              const RunOptions& options, int fd) {
  const matrix::Matrix& matrix = project.matrix;
  facts::MadeFiles made;
  const run::Settings settings = make_settings(session, project, plan, options, made);
  const run::Schedule schedule =
      make_schedule(matrix, plan, settings,
                    this_machine(matrix, plan, settings, options.files.plan || options.only));
  for (const std::string& note : schedule.notes) {
    log::info("{}", printable(note));
  }
  if (schedule.cells.empty()) {
    const auto reused = std::ranges::count_if(
        plan.cells, [](const plan::PlannedCell& cell) { return cell.cached_pass.has_value(); });
    log::info("nothing to run here{}; `ci-driver plan` says why, and a selector runs a cell anyway",
              reused == 0 ? ""
                          : fmt::format(", as {} passed before on these files",
                                        count_of(static_cast<std::size_t>(reused), "cell")));
  }
  const run::Run run{matrix, plan, settings, schedule};
  const GlobalOptions& global = session.options();
  if (options.dry_run) {
    session.print(dry_run(run, global.json));
    return exit_with(ExitCode::good);
  }

  process::catch_signals();
  store::make_room_to_run(settings.services.store, settings.workspace);
  prepare_state_folder(settings.workspace);
  if (session.context().uses_work_tree && !schedule.cells.empty()) {
    made = {matrix, plan.tier, session.workspace(), session.matrix_file().in_workspace};
  }
  const int talk = global.json ? STDERR_FILENO : fd;
  std::optional<console::Console> console(
      std::in_place,
      console::Console::Options{talk, session.painter(talk),
                                session.context().uses_workflow_commands, global.quiet});
  const auto run_log = make_run_log(*console, settings.jobs > 1);
  run::Recorder recorder(run);
  run::Observers observers({run_log.get(), &recorder});
  auto finished = execute_for_report(session, run, observers);
  if (session.context().is_workflow_step) {
    set_job_outputs(session, finished, recorder.record_artifact());
  }
  const report::Verdict verdict = judge_run(schedule, std::move(finished));
  if (console->is_abandoned()) {
    return exit_code_of(verdict);
  }
  console.reset();

  const Painter paint = session.painter(fd);
  const std::string text = (global.quiet || schedule.cells.empty() ? "" : "\n") +
                           render_table(verdict, paint, false) +
                           render_failures(verdict, report::examine(verdict, nullptr), paint);
  if (fd == STDOUT_FILENO) {
    session.print(global.json ? to_json(verdict) : text);
  } else {
    log::info("{}", text);
  }
  if (!plan.least_coverage.empty() && session.context().uses_work_tree && fd == STDOUT_FILENO) {
    log::info("`{} report` judges the coverage", session.command());
  }
  return exit_code_of(verdict);
}

}  // namespace ci_driver::cli
