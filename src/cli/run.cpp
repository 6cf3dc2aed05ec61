#include <sched.h>
#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/generate/workflows.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/report/views.hpp"
#include "ci_driver/run/runner.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

std::size_t usable_cpus() {
  cpu_set_t cpus;
  return ::sched_getaffinity(0, sizeof cpus, &cpus) == 0
             ? static_cast<std::size_t>(CPU_COUNT(&cpus))
             : 1;
}

run::Settings make_settings(const Session& session, const matrix::Matrix& matrix,
                            const RunOptions& options) {
  const MatrixFile file = session.matrix_file();
  const std::string source = file.in_workspace.value_or(fs::absolute(file.path));
  const Host host = this_host();
  return {
      .workspace = session.workspace(),
      .results = session.results_folder(options.files),
      .env = session.env(),
      .lessor = session.lessor(),
      .arch = host.arch,
      .host = host.name,
      .in_actions = session.in_actions(),
      .attempt = parse_unsigned(session.variable("GITHUB_RUN_ATTEMPT").value_or("")).value_or(1),
      .command = source == generate::k_default_matrix ? "ci-driver"
                                                      : "ci-driver --matrix " + shell_quote(source),
      .asset_copies = session.variable("CI_DRIVER_ASSETS"),
      .tracked_outputs = facts::tracked_outputs(matrix, session.workspace()),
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
  const matrix::Matrix matrix = session.load_matrix(session.matrix_file());
  const plan::Plan plan = options.files.plan ? read_plan(*options.files.plan)
                                             : plan_now(session, matrix, options.event).plan;
  const run::Settings settings = make_settings(session, matrix, options);
  const run::Schedule schedule =
      make_schedule(matrix, plan, settings,
                    this_machine(matrix, plan, settings, options.files.plan || options.only));
  for (const std::string& note : schedule.notes) {
    log::info("{}", printable(note));
  }
  if (schedule.cells.empty()) {
    log::info("nothing to run here; `ci-driver plan` says why, and a selector runs a cell anyway");
  }
  const run::Run run{matrix, plan, settings, schedule};
  const GlobalOptions& global = session.options();
  if (options.dry_run) {
    session.print(rehearse(run, global.json));
    return exit_with(ExitCode::good);
  }

  process::catch_signals();
  write_file(settings.results / k_last_run_file, to_json(schedule.record));
  const int fd = global.json ? STDERR_FILENO : STDOUT_FILENO;
  std::optional<run::Console> console(
      std::in_place,
      run::Console::Options{fd, session.painter(fd), session.in_actions(), global.quiet});
  const report::Verdict verdict = judge_run(schedule, run::execute(run, *console));
  if (console->is_abandoned()) {
    return exit_code_of(verdict);
  }
  console.reset();
  const Painter paint = session.painter(STDOUT_FILENO);
  session.print(global.json
                    ? to_json(verdict)
                    : (global.quiet || schedule.cells.empty() ? "" : "\n") +
                          render_table(verdict, paint, false) + render_failures(verdict, paint));
  return exit_code_of(verdict);
}

}  // namespace ci_driver::cli
