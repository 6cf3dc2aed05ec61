#include "ci_driver/app/report.hpp"

#include <unistd.h>

#include "ci_driver/app/gc.hpp"
#include "ci_driver/app/history.hpp"
#include "ci_driver/generate/job_outputs.hpp"
#include "ci_driver/report/views.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

/// A step summary may have 1 MiB, and this is the most for each of its two parts.
constexpr std::size_t k_longest_summary = 400'000;

/// The gate rests on the plan alone, and must give its verdict even if the matrix is broken.
app::Checkout checkout_to_report(const Session& session) {
  matrix::Matrix matrix = session.matrix_or_empty();
  matrix.id = session.variable("CI_DRIVER_ID").value_or(matrix.id);
  return {session.workspace(), std::move(matrix), session.matrix_file().in_workspace};
}

app::ReportRequest report_request(const Session& session, const ResultOptions& files) {
  app::ReportRequest request{.results = session.results_folder(files),
                             .are_results_from_here = !files.results,
                             .plan = files.plan};
  while (const auto piece = session.variable(generate::needs_variable(request.needs.size()))) {
    request.needs.push_back(*piece);
  }
  return request;
}

/// Empty without `--html`.
fs::path page_file(const ReportOptions& options) {
  return options.html ? fs::path(*options.html) / "index.html" : fs::path();
}

/// Prints the warnings, and clears the list.
void flush_warnings(const Session& session, Strings& warnings) {
  for (const std::string& warning : std::exchange(warnings, {})) {
    session.warn_prominently(warning);
  }
}

void add_report_summary(const Session& session, const report::Report& report,
                        const report::Templates& templates) {
  if (session.variable("GITHUB_STEP_SUMMARY")) {
    session.add_step_summary(
        render_summary(report, templates, k_longest_summary) +
        (report.coverage ? "\n" + render_coverage(report, templates, k_longest_summary) : ""));
  }
}

void publish(const Session& session, const ReportOptions& options, const app::Project& project,
             const app::JudgedRun& judged) {
  const report::Report& report = judged.report;
  const auto templates = report::Templates::load(session.workspace() / ".github/ci-driver");
  add_report_summary(session, report, templates);
  Strings warnings;
  if (options.html) {
    app::write_page(report, templates, page_file(options), warnings);
  }
  if (options.post) {
    app::post_comments(project, report, templates, warnings);
  }
  flush_warnings(session, warnings);

  const GlobalOptions& global = session.options();
  session.print(global.json ? to_json(report)
                            : render_text(report, session.painter(STDOUT_FILENO),
                                          {.verbose = global.verbose, .quiet = global.quiet}));

  // RUNNER_TEMP outlives this process, so a later step can upload from it.
  const std::optional<fs::path> staging = session.variable("RUNNER_TEMP");
  StringMap outputs = app::store_baseline(project, judged, staging, warnings);
  outputs.merge(app::store_learnt(project, judged, staging, warnings));
  outputs.merge(
      app::bundle_history(project, judged.record, session.results_folder(options.files), warnings));
  try {
    session.set_outputs(outputs);
  } catch (const InfraError& error) {
    warnings.push_back(fmt::format(
        "the baseline, the learnt inputs and the history will not be uploaded: {}", error.what()));
  }
  flush_warnings(session, warnings);
}

int exit_with_gate(bool is_green) {
  return exit_with(is_green ? ExitCode::good : ExitCode::failed);
}

}  // namespace

int execute(const Session& session, const ReportOptions& options) {
  github::Event event = read_event(session, {});
  const auto project = app::open_project_to_report(read_environment(session),
                                                   checkout_to_report(session), std::move(event));
  if (!project) {
    return exit_with(ExitCode::good);
  }
  session.note_own_files({options.files.plan.value_or(""), page_file(options)});

  Strings warnings;
  const app::Judgement judgement =
      app::judge_run(*project, report_request(session, options.files), warnings);
  flush_warnings(session, warnings);
  if (const auto* judged = std::get_if<app::JudgedRun>(&judgement)) {
    publish(session, options, *project, *judged);
    app::collect_remote_if_due(*project, app::GcOccasion::after_gate);
    return exit_with_gate(judged->report.verdict.is_green());
  }
  if (const auto* repeated = std::get_if<app::RepeatedGate>(&judgement)) {
    session.add_step_summary(repeated->text);
    session.print(repeated->text);
    return exit_with_gate(repeated->is_green);
  }
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
