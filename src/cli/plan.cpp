#include <unistd.h>

#include "ci_driver/app/expectations.hpp"
#include "ci_driver/app/refine.hpp"
#include "ci_driver/app/why.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/generate/job_outputs.hpp"
#include "ci_driver/plan/views.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

std::vector<std::size_t> select(const matrix::Matrix& matrix, const PlanOptions& options) {
  const Strings selectors = words(options.select.value_or(""), " ,");
  if (options.select && selectors.empty()) {
    throw UserError("--select names nothing");
  }
  return app::select_cells(matrix, selectors, options.on);
}

std::vector<std::size_t> cells_to_run(const plan::Plan& plan) {
  std::vector<std::size_t> cells;
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].action == plan::Action::run) {
      cells.push_back(i);
    }
  }
  return cells;
}

/// The JSON may be saved and given to `run`, which must then cut cells off itself and leave their
/// results for the gate. So there the forecasts change no action.
plan::Plan with_forecasts(const Session& session, const app::Project& project, plan::Plan plan) {
  plan::Plan refined = app::forecast_plan(project, plan);
  if (!session.options().json) {
    return refined;
  }
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    plan.cells[i].forecast = refined.cells[i].forecast;
  }
  return plan;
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
  if (session.options().verbose && plan.changed) {
    for (const std::string& path : *plan.changed) {
      log::debug("changed: {}", printable(path));
    }
  }
  session.print(session.options().json ? to_json(plan)
                                       : render_table(plan, session.painter(STDOUT_FILENO)));
}

}  // namespace

int execute(const Session& session, const PlanOptions& options) {
  const app::Project project = open_project(session, options.planning);
  session.note_own_files({options.out.value_or("")});
  const matrix::Matrix& matrix = project.matrix;
  const std::vector<std::size_t> selection = select(matrix, options);
  app::PlanRequest request = read_plan_request(options.planning);
  request.selection = selection;
  plan::Plan plan = show_warnings(app::plan_with_reasons(project, request));
  const bool is_handed_on = options.out || session.context().is_workflow_step;
  if (is_handed_on || session.options().json) {
    plan.expectations =
        app::find_expectations(project, plan, {cells_to_run(plan), session.results_folder({})});
  }
  StringMap outputs =
      generate::step_outputs(matrix, plan, project.event.name.starts_with("pull_request"));
  if (options.on) {
    outputs["selected"] = generate::cells_alone(matrix, plan, selection);
  }
  const bool is_stale = app::are_workflows_stale(project, plan);

  if (options.out) {
    write_file(*options.out, to_json(plan));
  }
  session.set_outputs(session.context().is_workflow_step
                          ? generate::clear_of_secrets(outputs, store_keys(session))
                          : outputs);
  show_plan(session, is_handed_on ? plan : with_forecasts(session, project, plan));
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
