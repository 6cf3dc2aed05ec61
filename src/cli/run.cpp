#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/report/views.hpp"
#include "ci_driver/run/recording.hpp"
#include "ci_driver/run/runner.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

run::Settings make_settings(const Session& session, const Project& project, const plan::Plan& plan,
                            const RunOptions& options) {
  const Host host = this_host();
  const auto current_fingerprints = [&] {
    if (session.in_actions()) {
      Strings planned;
      std::ranges::transform(
          plan.cells, std::back_inserter(planned),
          [](const plan::PlannedCell& cell) { return cell.fingerprint.value_or(""); });
      return planned;
    }
    plan::Reads reads(project.matrix, plan.tier, session.matrix_file().in_workspace);
    return facts::current_fingerprints(project.matrix, plan, session.workspace(), reads);
  };
  return {.workspace = session.workspace(),
          .results = session.results_folder(options.files),
          .env = session.env(),
          .lessor = session.lessor(),
          .arch = host.arch,
          .host = host.name,
          .in_actions = session.in_actions(),
          .attempt = session.attempt(),
          .command = session.command(),
          .services = project.services,
          .current_fingerprints = current_fingerprints,
          .tracked_outputs = facts::tracked_outputs(project.matrix, session.workspace()),
          .selectors = options.selectors,
          .stages = options.stages,
          .no_gpu_check = options.no_gpu_check,
          .only = options.only,
          .jobs = options.jobs,
          .each_jobs = options.each_jobs.value_or(std::max<std::size_t>(usable_cpus(), 2))};
}

/// The cells of this run alone, judged as the gate would judge them.
report::Verdict judge_run(const run::Schedule& schedule, std::vector<results::Stored> results) {
  plan::Plan own;
  for (const std::size_t cell : schedule.cells) {
    own.cells.push_back(schedule.record.cells[cell]);
  }
  return report::judge({std::move(own), std::move(results)});
}

/// Records the results, and tells the workflow's later steps what is left for them to keep.
void keep_results(const Session& session, const run::Run& run,
                  const std::vector<results::Stored>& results) {
  const auto is_worth_it = [&](const results::Stored& stored) {
    return run::is_worth_recording(run.plan, stored.result);
  };
  const Strings now =
      std::ranges::any_of(results, is_worth_it) ? run.settings.current_fingerprints() : Strings();
  StringMap outputs{{"ci-driver-record", ""}, {run::k_save_output, ""}};
  for (const results::Stored& stored : results) {
    const results::Result& result = stored.result;
    const bool may_record =
        result.status != results::Status::passed || has(now, result.fingerprint);
    if (!may_record && is_worth_it(stored)) {
      log::info(
          "the pass of {} will not be reused, as files that it reads changed while it ran; have "
          "git ignore what its stages leave behind",
          result.cell);
    }
    outputs["ci-driver-record"] = may_record ? run::record(run, stored).value_or("") : "";
    outputs[run::k_save_output] = value_or(result.outputs, run::k_save_output);
  }
  if (session.in_actions()) {
    session.set_outputs(outputs);
  }
}

int exit_code_of(const report::Verdict& verdict) {
  using report::State;
  if (const int signal = process::caught_signal(); signal != 0) {
    return 128 + signal;
  }
  if (verdict.count(State::fault) > 0) {
    return exit_with(ExitCode::fault);
  }
  return exit_with(verdict.count(State::failed) + verdict.count(State::missing) > 0
                       ? ExitCode::failed
                       : ExitCode::good);
}

}  // namespace

int execute(const Session& session, const RunOptions& options) {
  const auto given =
      options.files.plan ? std::optional(read_plan(*options.files.plan)) : std::nullopt;
  const Project project = open_project(session, options.planning, given ? &*given : nullptr);
  return run_cells(session, project, given ? *given : plan_now(session, project, options.planning),
                   options, STDOUT_FILENO);
}

int run_cells(const Session& session, const Project& project, const plan::Plan& plan,
              const RunOptions& options, int fd) {
  const matrix::Matrix& matrix = project.matrix;
  const run::Settings settings = make_settings(session, project, plan, options);
  const run::Schedule schedule =
      make_schedule(matrix, plan, settings,
                    this_machine(matrix, plan, settings, options.files.plan || options.only));
  for (const std::string& note : schedule.notes) {
    log::info("{}", printable(note));
  }
  if (schedule.cells.empty()) {
    const auto reused = std::ranges::count_if(
        plan.cells, [](const plan::PlannedCell& cell) { return cell.precedent.has_value(); });
    log::info("nothing to run here{}; `ci-driver plan` says why, and a selector runs a cell anyway",
              reused == 0 ? ""
                          : fmt::format(", as {} passed before on these files",
                                        count_of(static_cast<std::size_t>(reused), "cell")));
  }
  const run::Run run{matrix, plan, settings, schedule};
  const GlobalOptions& global = session.options();
  if (options.dry_run) {
    session.print(rehearse(run, global.json));
    return exit_with(ExitCode::good);
  }

  process::catch_signals();
  session.prepare_state_folder();
  write_file(settings.results / k_last_run_file, to_json(schedule.record));
  const int talk = global.json ? STDERR_FILENO : fd;
  std::optional<run::Console> console(
      std::in_place,
      run::Console::Options{talk, session.painter(talk), session.in_actions(), global.quiet});
  std::vector<results::Stored> results = run::execute(run, *console);
  keep_results(session, run, results);
  const report::Verdict verdict = judge_run(schedule, std::move(results));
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
  if (!plan.least_coverage.empty() && !session.in_actions() && fd == STDOUT_FILENO) {
    log::info("`{} report` judges the coverage", session.command());
  }
  return exit_code_of(verdict);
}

}  // namespace ci_driver::cli
