#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/own_files.hpp"
#include "ci_driver/generate/job_outputs.hpp"
#include "ci_driver/generate/workflow_digest.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/views.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

std::vector<std::size_t> select(const matrix::Matrix& matrix, const PlanOptions& options) {
  std::vector<std::size_t> cells;
  for (const std::string& selector : words(options.select.value_or(""), " ,")) {
    std::vector<std::size_t> found = matrix::select(matrix, selector);
    std::erase_if(found, [&](std::size_t cell) {
      return matrix.cells[cell].job->is_workflow_call() ||
             (options.on && matrix.cells[cell].platform().name != *options.on);
    });
    if (found.empty()) {
      throw UserError("'{}' selects no cell{}; {}", selector,
                      options.on ? " on " + *options.on : "", suggest_selector(matrix, selector));
    }
    std::ranges::for_each(found, [&](std::size_t cell) { add_unique(cells, cell); });
  }
  if (options.select && cells.empty()) {
    throw UserError("--select names nothing");
  }
  return cells;
}

/// Workflows that ci-driver did not write, or wrote from another matrix, are no business of this
/// one.
bool are_workflows_stale(const Session& session, const matrix::Matrix& matrix) {
  const std::string name = workflow_file(matrix);
  const generate::File file{
      name,
      decode_text(try_read_file(session.workspace() / ".github/workflows" / name, 4 * k_mebibyte)
                      .value_or(""))};
  const auto source = generate::source_of(file);
  return source && source == session.matrix_file().in_workspace && !generate::fits(file, matrix);
}

/// The secrets that the workflows give to the plan job, besides GitHub's random token.
StringMap store_keys(const Session& session) {
  StringMap keys;
  for (const char* name : {"CI_DRIVER_S3_KEY_ID", "CI_DRIVER_S3_SECRET"}) {
    keys[name] = trim(session.variable(name).value_or(""));
  }
  return keys;
}

void show_plan(const Session& session, const plan::Plan& plan) {
  if (plan.repeats) {
    const std::string notice =
        "Nothing runs, as this edit changes no verdict. The gate says whose stands.\n";
    session.add_step_summary(notice);
    session.print(session.options().json ? to_json(plan) : notice);
    return;
  }
  if (session.variable("GITHUB_STEP_SUMMARY")) {
    session.add_step_summary(render_markdown(plan));
  }
  for (const std::string& path :
       session.options().verbose ? plan.changed.value_or(Strings()) : Strings()) {
    log::debug("changed: {}", printable(path));
  }
  session.print(session.options().json ? to_json(plan)
                                       : render_table(plan, session.painter(STDOUT_FILENO)));
}

}  // namespace

int execute(const Session& session, const PlanOptions& options) {
  const Project project = open_project(session, options.planning);
  if (!session.in_actions()) {
    facts::note_own_files(session.workspace(), {options.out.value_or("")});
  }
  const matrix::Matrix& matrix = project.matrix;
  const std::vector<std::size_t> selection = select(matrix, options);
  const plan::Plan plan = plan_now(session, project, options.planning, selection);
  StringMap outputs =
      generate::step_outputs(matrix, plan, project.event.name.starts_with("pull_request"));
  if (options.on) {
    outputs["selected"] = generate::cells_alone(matrix, plan, selection);
  }
  // A replaced wheel set drops needs that the workflows rightly still have.
  const bool is_stale = plan.wheel_overrides.empty() && are_workflows_stale(session, matrix);

  if (options.out) {
    write_file(*options.out, to_json(plan));
  }
  session.set_outputs(
      session.in_actions() ? generate::clear_of_secrets(outputs, store_keys(session)) : outputs);
  show_plan(session, plan);
  if (is_stale) {
    const std::string advice =
        fmt::format("the workflows no longer fit {}; run `{} generate`, and commit what it writes",
                    session.matrix_file().shown, session.command());
    log::write(log::Level::error, advice);
    session.add_step_summary(fmt::format("\n> [!CAUTION]\n> {}\n", advice));
  }
  return exit_with(is_stale ? ExitCode::failed : ExitCode::good);
}

}  // namespace ci_driver::cli
