#include <unistd.h>

#include "ci_driver/report/views.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

report::Evidence gather_evidence(const Session& session, const ResultOptions& files) {
  const fs::path folder = session.results_folder(files);
  report::Evidence evidence;
  evidence.plan.name = "CI";
  evidence.counts_unplanned = !files.plan;
  evidence.results = results::load_results(folder, evidence.problems);
  if (const auto needs = session.variable("CI_DRIVER_NEEDS")) {
    evidence.callers = report::parse_callers(*needs);
  }
  // Without a plan nobody knows what should have run, and that is never green.
  const fs::path plan = files.plan.value_or(folder / k_last_run_file);
  if (!files.plan && session.in_actions()) {
    throw Mistake("in Actions, the gate needs --plan");
  }
  try {
    evidence.plan = read_plan(plan);
  } catch (const Mistake& mistake) {
    const bool has_not_run = !files.plan && !fs::exists(plan);
    evidence.problems.push_back(
        has_not_run ? fmt::format("nothing has run into {}; run `ci-driver run`, or give --plan",
                                  folder.string())
                    : mistake.what());
  }
  return evidence;
}

}  // namespace

int execute(const Session& session, const ReportOptions& options) {
  const report::Verdict verdict = report::judge(gather_evidence(session, options.files));
  session.add_step_summary(render_markdown(verdict));
  const Painter paint = session.painter(STDOUT_FILENO);
  const std::string body =
      render_table(verdict, paint, session.options().verbose) + render_failures(verdict, paint);
  session.print(session.options().json
                    ? to_json(verdict)
                    : body + (body.empty() ? "" : "\n") + render_gate(verdict, paint));
  return exit_with(verdict.is_green() ? ExitCode::good : ExitCode::failed);
}

}  // namespace ci_driver::cli
