#include "run.hpp"

#include <unistd.h>

#include "ci_driver/app/gc.hpp"
#include "ci_driver/app/known_tests.hpp"
#include "ci_driver/app/run.hpp"
#include "ci_driver/app/run_results.hpp"
#include "ci_driver/app/usual_timings.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/console/live_progress.hpp"
#include "ci_driver/console/run_log.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/report/views.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

/// The results' folder may hold other things besides, so it is not taken whole.
std::vector<fs::path> files_of_run(const Session& session, const app::Project& project,
                                   const RunOptions& options) {
  std::vector<fs::path> files{options.files.plan.value_or("")};
  if (options.files.results && !options.failed) {
    const fs::path results = session.results_folder(options.files);
    files.push_back(results / app::k_last_run_file);
    for (const matrix::Cell& cell : project.matrix.cells) {
      files.push_back(results / slug(cell.id));
    }
  }
  return files;
}

/// Keeps downloaded results from counting as edits. A folder that has sources is left to count,
/// since a new source there would be hidden too.
void note_download(const Session& session, const fs::path& folder) {
  const fs::path path = fs::weakly_canonical(folder).lexically_relative(session.workspace());
  if (path != "." && !has(path, "..") &&
      facts::committed_files(session.workspace(), {Pattern::exact(path.native(), true)}).empty()) {
    session.note_own_files({folder});
  }
}

std::optional<std::vector<results::Result>> failures_elsewhere(const Session& session,
                                                               const app::Project& project,
                                                               const RunOptions& options,
                                                               const app::RunRequest& request) {
  if (options.from_run) {
    return app::download_results(project, *options.from_run);
  }
  const fs::path folder = session.results_folder(options.files);
  if (fs::weakly_canonical(folder / "") == fs::weakly_canonical(request.results / "")) {
    return std::nullopt;
  }
  std::vector<results::Result> results = app::read_results(project.matrix, folder);
  note_download(session, folder);
  return results;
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

struct WatchedRun {
  app::RunOutcome outcome;
  bool has_reader;  ///< False if a signal came while nobody read the output; more would block.
};

/// Runs the cells with their output on `fd`.
WatchedRun watch_run(const Session& session, const app::Project& project, const plan::Plan& plan,
                     const app::RunRequest& request, int fd) {
  console::Console console({.fd = fd,
                            .paint = session.painter(fd),
                            .uses_workflow_commands = session.context().uses_workflow_commands,
                            .quiet = session.options().quiet,
                            .can_redraw = ::isatty(fd) == 1 && session.variable("TERM") != "dumb"});
  const auto run_log = make_run_log(console, request.jobs > 1);
  app::UsualTimings timings(project, plan);
  const auto progress = make_live_progress(console, [&](const std::string& cell) {
    return request.selection.is_partial() ? std::nullopt : timings.of(cell);
  });
  run::Observers observers({run_log.get(), progress.get()});
  app::RunOutcome outcome = app::run_cells(project, plan, request, observers);
  session.set_outputs(outcome.step_outputs);
  return {std::move(outcome), !console.is_abandoned()};
}

std::string render_ending(const Session& session, const report::Verdict& verdict, int fd) {
  const Painter paint = session.painter(fd);
  const report::Findings findings = report::examine(verdict, nullptr);
  const GlobalOptions& options = session.options();
  const report::ObservedFindings observed =
      shown_at(findings.observed, {.verbose = options.verbose, .quiet = options.quiet});
  return (options.quiet || verdict.rows.empty() ? "" : "\n") + render_table(verdict, paint, false) +
         render_failures(verdict, findings, paint) + render_quarantined(verdict, findings, paint) +
         render_cutoff(verdict, findings.cutoff, paint) +
         render_observed(observed, paint, report::k_most_shown);
}

}  // namespace

app::RunRequest run_request(const Session& session, const RunOptions& options) {
  // The results that `--failed` reads may be the only copy of CI's, so they are not written over.
  return {.results = session.results_folder(options.failed ? ResultOptions() : options.files),
          .gpu_allocator = session.gpu_allocator(),
          .command = session.command(),
          .selection = {.cells = options.selectors,
                        .stages = options.stages,
                        .tests = options.tests,
                        .only_failed = options.failed,
                        .is_fresh = options.fresh},
          .no_gpu_check = options.no_gpu_check,
          .only = options.only,
          .is_plan_saved = options.files.plan.has_value(),
          .jobs = options.jobs,
          .each_jobs = options.each_jobs.value_or(std::max<std::size_t>(usable_cpus(), 2))};
}

plan::Plan plan_for(const app::Project& project, const PlanningOptions& options,
                    app::RunRequest& request) {
  app::PlanRequest planning = read_plan_request(options);
  planning.may_reuse &= !request.watches_all;
  planning.is_change_unknown = request.watches_all;
  auto [plan, snapshot] = app::plan_run(project, planning, request.selection.is_partial());
  request.snapshot = std::move(snapshot);
  return show_warnings(std::move(plan));
}

int execute(const Session& session, const RunOptions& options) {
  const auto saved = read_saved_plan(options.files.plan);
  app::Project project = open_project(session, options.planning, saved);
  session.note_own_files(files_of_run(session, project, options));
  app::RunRequest request = run_request(session, options);
  request.watches_all = options.watch_all || session.variable("CI_DRIVER_WATCH_ALL") == "true";
  if (options.failed) {
    request.failed_in = failures_elsewhere(session, project, options, request);
  }
  if (options.failed && !request.failed_in) {
    app::LastRuns(project, request.results, request.failed_in).require_any(options.selectors);
  }
  if (options.failed && !saved && (project.event.name.empty() || options.planning.schedule)) {
    app::plan_as_for_failures(request, read_trigger_choices(options.planning), project);
  }
  const plan::Plan plan = saved ? *saved : plan_for(project, options.planning, request);
  const bool as_json = session.options().json;
  if (options.dry_run) {
    session.print(app::describe_run(project, plan, request, as_json));
    return exit_with(ExitCode::good);
  }

  const auto [outcome, has_reader] =
      watch_run(session, project, plan, request, as_json ? STDERR_FILENO : STDOUT_FILENO);
  const report::Verdict& verdict = outcome.verdict;
  if (has_reader) {
    session.print(as_json ? to_json(verdict) : render_ending(session, verdict, STDOUT_FILENO));
    if (!plan.least_coverage.empty() && !request.selection.is_partial() &&
        !session.context().is_workflow_step) {
      log::info("`{} report` judges the coverage", session.command());
    }
  }
  if (outcome.no_match) {
    throw UserError("{}", *outcome.no_match);
  }
  const int exit_code = exit_code_of(verdict);
  if (!request.selection.is_partial()) {  // Even asking whether it is due takes a request.
    app::collect_remote_if_due(project, app::GcOccasion::after_run);
  }
  return exit_code;
}

app::RunOutcome run_on_stderr(const Session& session, const app::Project& project,
                              const plan::Plan& plan, const app::RunRequest& request) {
  return watch_run(session, project, plan, request, STDERR_FILENO).outcome;
}

int run_aside(const Session& session, const app::Project& project, const plan::Plan& plan,
              const std::string& cell) {
  RunOptions options;
  options.selectors = {cell};
  const auto [outcome, has_reader] =
      watch_run(session, project, plan, run_request(session, options), STDERR_FILENO);
  const report::Verdict& verdict = outcome.verdict;
  if (has_reader) {
    log::info("{}", render_ending(session, verdict, STDERR_FILENO));
  }
  return exit_code_of(verdict);
}

}  // namespace ci_driver::cli
