#include "ci_driver/app/shell.hpp"

#include <cerrno>
#include <csignal>

#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/console/run_log.hpp"
#include "ci_driver/process/signals.hpp"
#include "project.hpp"
#include "run.hpp"

namespace ci_driver::cli {
namespace {

using End = process::Outcome::End;

app::RunRequest shell_request(const Session& session, const ShellOptions& options) {
  RunOptions as_run;
  as_run.no_gpu_check = options.no_gpu_check;
  app::RunRequest request = run_request(session, as_run);
  request.selection.cells = {options.cell};
  request.selection.is_visit = true;
  request.selection.is_fresh = options.fresh;
  if (options.stage) {
    request.selection.stages = {*options.stage};
  }
  return request;
}

/// The exit code that a shell gives for a command that ended so.
int exit_code_as_in_shells(const process::Outcome& outcome) {
  constexpr int k_cannot_run = 126;
  constexpr int k_not_found = 127;
  if (const int signal = process::caught_signal(); signal != 0) {
    return 128 + signal;
  }
  if (outcome.end == End::not_started) {
    return outcome.code == ENOENT ? k_not_found : k_cannot_run;
  }
  return outcome.end == End::signalled ? 128 + outcome.code : outcome.code;
}

int run_in_foreground(const process::Command& command) {
  const process::Outcome outcome = process::run_attached(command);
  // Shells too keep quiet about Ctrl-C, and about a reader that has left.
  const bool has_crashed =
      outcome.end == End::signalled && outcome.code != SIGINT && outcome.code != SIGPIPE;
  if (has_crashed || outcome.end == End::not_started) {
    log::write(log::Level::error, printable(describe(outcome, command)));
  }
  if (outcome.left_survivors) {
    log::warning(
        "some of its processes cannot be killed: they are stuck in a driver, or another user's");
  }
  return exit_code_as_in_shells(outcome);
}

int open_shell(const app::Project& project, const matrix::Cell& cell,
               const run::PreparedCell& prepared) {
  if (prepared.failure) {
    log::warning("{} is only partly prepared: {}", printable(cell.id),
                 printable(*prepared.failure));
  }
  log::info("this shell is in {}; `exit` leaves it{}", printable(cell.id),
            prepared.command.locks.empty() ? "" : " and frees its GPU");
  return run_in_foreground(app::users_shell_in(project, cell, prepared, true));
}

int visit_cell(const app::Project& project, const matrix::Cell& cell,
               const run::PreparedCell& prepared, const Strings& arguments) {
  if (arguments.empty() && ::isatty(STDIN_FILENO) == 1) {
    return open_shell(project, cell, prepared);
  }
  if (prepared.failure) {
    log::write(log::Level::error,
               printable(fmt::format("{} could not be prepared: {}", cell.id, *prepared.failure)));
    return exit_with(ExitCode::failed);
  }
  if (arguments.empty()) {  // The shell reads its commands from standard input.
    return run_in_foreground(app::users_shell_in(project, cell, prepared, false));
  }
  process::Command command = prepared.command;
  command.arguments = arguments;
  return run_in_foreground(command);
}

}  // namespace

int execute(const Session& session, const ShellOptions& options) {
  app::Project project = open_project(session, options.planning);
  app::RunRequest request = shell_request(session, options);
  if (project.event.name.empty()) {  // Another tier's stages would wipe the state of a failure.
    app::plan_as_for_failures(request, read_trigger_choices(options.planning), project);
  }
  const plan::Plan plan = plan_for(project, options.planning, request);
  const matrix::Cell& cell = app::cell_to_enter(project, plan, request, options.cell);
  request.selection.cells = {cell.id};

  console::Console console({.fd = STDERR_FILENO,
                            .paint = session.painter(STDERR_FILENO),
                            .uses_workflow_commands = session.context().uses_workflow_commands,
                            .quiet = session.options().quiet});
  const auto run_log = make_run_log(console, false);
  return app::enter_cell(project, plan, request, *run_log, [&](const run::PreparedCell& prepared) {
    return visit_cell(project, cell, prepared, options.command);
  });
}

}  // namespace ci_driver::cli
