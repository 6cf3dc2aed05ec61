#include <unistd.h>

#include "ci_driver/base/log.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/facts/own_files.hpp"
#include "ci_driver/generate/job_outputs.hpp"
#include "ci_driver/github/comment.hpp"
#include "ci_driver/github/runner.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/report/templates.hpp"
#include "ci_driver/report/views.hpp"
#include "project.hpp"
#include "staleness.hpp"

namespace ci_driver::cli {
namespace {

/// Of the 1 MiB that a step summary may have, for each of its two parts.
constexpr std::size_t k_longest_summary = 400'000;

/// The gate must give its verdict even where the matrix is missing or broken, as the plan is all
/// that it rests on. The matrix only says where the store is.
matrix::Matrix settings_of(const Session& session) {
  matrix::Matrix matrix = session.matrix_or_empty();
  matrix.id = session.variable("CI_DRIVER_ID").value_or(matrix.id);
  return matrix;
}

/// One call of `report`. On a `workflow_run` event it speaks for that other run, whose plan and
/// results are a stranger's: who and what is reported on then comes from GitHub alone.
class Reporter {
public:
  Reporter(const Session& session, const ReportOptions& options)
      : m_session(session),
        m_options(options),
        m_matrix(settings_of(session)),
        m_event(read_event(session, {})),
        m_run(m_event.run ? m_event.run->id : session.context().run_id),
        m_services(app::open_services(read_environment(session), m_matrix, m_event)) {}

  int report() {
    if (m_event.run && !find_pull_request()) {
      return exit_with(ExitCode::good);
    }
    if (m_session.context().uses_work_tree) {
      facts::note_own_files(m_session.workspace(),
                            {m_options.files.plan.value_or(""), page_file()});
    }
    report::GateInputs gate_inputs = gather_gate_inputs();
    if (m_event.run && has_no_news(gate_inputs)) {
      log::info("run {} started no cell, so the comments stay as they are", m_run);
      return exit_with(ExitCode::good);
    }
    if (gate_inputs.plan.repeats) {
      return exit_with(repeat_gate(*gate_inputs.plan.repeats) ? ExitCode::good : ExitCode::failed);
    }
    const bool stores_baseline = gate_inputs.plan.tier == Tier::postsubmit &&
                                 gate_inputs.plan.wheel_overrides.empty() &&
                                 !gate_inputs.results.empty() && !m_event.pull_request;
    report::Links links = find_links(gate_inputs);
    const report::Report report =
        make_report(std::move(gate_inputs), fetch_baseline(), std::move(links));
    show(report);
    if (stores_baseline) {
      attempt("the baseline was not stored", [&] { store_baseline(report); });
    }
    return exit_with(report.verdict.is_green() ? ExitCode::good : ExitCode::failed);
  }

private:
  /// For all that must not change the verdict.
  void attempt(std::string_view failure, const std::function<void()>& work) const {
    try {
      work();
    } catch (const std::runtime_error& error) {
      log::warning("{}: {}", failure, error.what());
      if (m_session.context().is_workflow_step) {
        write_all(STDERR_FILENO,
                  github::command("warning", fmt::format("{}: {}", failure, error.what())));
      }
    }
  }

  /// Empty without `--html`.
  [[nodiscard]] fs::path page_file() const {
    return m_options.html ? fs::path(*m_options.html) / "index.html" : fs::path();
  }

  [[nodiscard]] const github::Rest& rest() const {
    if (!m_services.rest) {
      throw InfraError("there is no GITHUB_TOKEN");
    }
    return *m_services.rest;
  }

  /// A run that repeats another, awaits approval, or gave up its turn to a newer one.
  [[nodiscard]] bool has_no_news(const report::GateInputs& gate_inputs) const {
    const std::string& conclusion = m_event.run->conclusion;
    return gate_inputs.plan.repeats || conclusion == "action_required" ||
           (conclusion == "cancelled" && gate_inputs.plan.cells.empty());
  }

  /// Whether that run's gate is green. The comments are still that run's own.
  [[nodiscard]] bool repeat_gate(std::uint64_t run) const {
    const std::vector<github::Job> jobs = run == 0 ? std::vector<github::Job>() : rest().jobs(run);
    const github::Job* gate = find_named(jobs, gate_name(m_matrix));
    const bool is_green = gate && gate->conclusion == "success";
    std::string verdict =
        "The gate is red: nothing runs for an edit, and no earlier gate stands.\n";
    if (gate) {
      verdict = fmt::format(
          "The gate is {}, as in run {}: {}\n{}", is_green ? "green" : "red", run, gate->url,
          is_green
              ? ""
              : "To try again, re-run the failed jobs there and then here, or all jobs here.\n");
    }
    m_session.add_step_summary(verdict);
    m_session.print(verdict);
    return is_green;
  }

  bool find_pull_request() {
    m_event.pull_request = rest().pull_request_of(*m_event.run);
    if (!m_event.pull_request) {
      log::info("no open pull request has {:.10} as its head, so there is nothing to comment on",
                m_event.run->head_commit);
      return false;
    }
    m_services = app::open_services(read_environment(m_session), m_matrix, m_event);
    return true;
  }

  [[nodiscard]] report::GateInputs gather_gate_inputs() const {
    const ResultOptions& files = m_options.files;
    const fs::path folder = m_session.results_folder(files);
    report::GateInputs gate_inputs;
    gate_inputs.plan.name = m_matrix.name;
    gate_inputs.counts_unplanned = !files.plan;
    gate_inputs.results = results::load_results(folder, gate_inputs.problems);
    for (std::size_t i = 0; const auto needs = m_session.variable(generate::needs_variable(i));
         ++i) {
      gate_inputs.callers = gate_inputs.callers.value_or(StringMap());
      gate_inputs.callers->merge(report::parse_callers(*needs));
    }
    // Without a plan nobody knows what should have run, and that is never green.
    const fs::path plan = files.plan.value_or(folder / k_last_run_file);
    if (!files.plan && m_session.context().is_workflow_step) {
      throw UserError("in Actions, the gate needs --plan");
    }
    try {
      gate_inputs.plan = app::read_plan(plan);
    } catch (const UserError& error) {
      const bool has_not_run = !files.plan && !fs::exists(plan);
      gate_inputs.problems.push_back(
          has_not_run ? fmt::format("nothing has run into {}; run `ci-driver run`, or give --plan",
                                    folder.string())
                      : error.what());
    }
    if (const auto& run = m_event.run) {
      gate_inputs.plan.name = m_matrix.name;
      gate_inputs.plan.commit = run->head_commit;
      gate_inputs.conclusion = run->conclusion;
    } else if (m_event.pull_request && gate_inputs.plan.commit.empty()) {
      gate_inputs.plan.commit = m_event.pull_request->head_commit;
    }
    // A saved plan with results from elsewhere need not be about this work tree.
    const bool is_about_work_tree = gate_inputs.plan.scope == k_local_scope && !files.results;
    if (m_session.context().uses_work_tree && (!files.plan || is_about_work_tree)) {
      find_edits(m_session, gate_inputs);
      find_later_failures(m_services.records, gate_inputs);
    }
    gate_inputs.reused_results = fetch_reused_results(gate_inputs.plan);
    return gate_inputs;
  }

  [[nodiscard]] std::vector<results::ResultFolder> fetch_reused_results(
      const plan::Plan& plan) const {
    constexpr std::size_t most = 256;
    std::vector<results::ResultFolder> reused_results;
    std::size_t asked = 0;
    for (const plan::PlannedCell& cell : plan.cells) {
      // The verdict can do without a reused cell's result, but not without a shard's.
      const bool is_wanted = asked < most || cell.cell_id().shard();
      if (cell.action != plan::Action::reuse || !cell.cached_pass || !cell.fingerprint ||
          !is_wanted) {
        continue;
      }
      ++asked;
      const fs::path folder = m_temporary / std::to_string(asked);
      Strings damaged;
      if (m_services.records.fetch(history::pass_record(*cell.fingerprint),
                                   cell.cached_pass->artifact, folder, cell.cached_pass->id)) {
        std::ranges::move(results::load_results(folder, damaged),
                          std::back_inserter(reused_results));
      }
    }
    return reused_results;
  }

  [[nodiscard]] std::optional<report::Baseline> fetch_baseline() const {
    std::optional<report::Baseline> baseline;
    attempt("the baseline cannot be read", [&] {
      const auto record = m_services.records.find_latest(report::k_baseline_record);
      if (record && m_services.records.fetch(report::k_baseline_record, record->artifact,
                                             m_temporary / "baseline")) {
        baseline = report::read_baseline(m_temporary / "baseline");
      }
    });
    return baseline;
  }

  /// For another run it also learns how the jobs ended, which only that run's gate is told.
  report::Links find_links(report::GateInputs& gate_inputs) const {
    const auto repository = m_session.variable("GITHUB_REPOSITORY");
    report::Links links{
        repository ? m_session.variable("GITHUB_SERVER_URL").value_or("https://github.com") + "/" +
                         *repository
                   : "",
        m_run,
        {}};
    std::vector<github::Job> jobs;
    try {
      jobs = m_run == 0 ? jobs : rest().jobs(m_run);
    } catch (const InfraError& error) {
      log::debug("cells are linked to the run, and not to their own logs: {}", error.what());
    }
    for (const plan::PlannedCell& cell : gate_inputs.plan.cells) {
      const std::string name = report::check_name(cell);
      links.logs[cell.id] = cell.action == plan::Action::run ? links.to_run(m_run) : "";
      for (const github::Job& job : jobs) {
        if (job.name != name && !job.name.starts_with(name + " / ")) {
          continue;
        }
        links.logs[cell.id] = job.url;
        if (std::string& ending = gate_inputs.workflow_endings[cell.id];
            ending.empty() || ending == "skipped" ||
            (job.conclusion != "success" && job.conclusion != "skipped")) {
          ending = job.conclusion;
        }
      }
    }
    return links;
  }

  void show(const report::Report& report) const {
    const auto templates = report::Templates::load(m_session.workspace() / ".github/ci-driver");
    if (m_session.variable("GITHUB_STEP_SUMMARY")) {
      m_session.add_step_summary(
          render_summary(report, templates, k_longest_summary) +
          (report.coverage ? "\n" + render_coverage(report, templates, k_longest_summary) : ""));
    }
    if (m_options.html) {
      attempt("the page was not written",
              [&] { write_file(page_file(), render_page(report, templates)); });
    }
    if (m_options.post && !m_event.pull_request) {
      log::info("there is no pull request to comment on");
    } else if (m_options.post) {
      attempt("the summary was not posted", [&] {
        post("summary", render_summary(report, templates, github::k_longest_comment), false);
        post("coverage", render_coverage(report, templates, github::k_longest_comment),
             !report.coverage);
      });
    }
    const GlobalOptions& global = m_session.options();
    m_session.print(global.json
                        ? to_json(report)
                        : render_text(report, m_session.painter(STDOUT_FILENO), global.verbose));
  }

  void post(const std::string& kind, std::string markdown, bool only_replaces) const {
    const std::array outcomes{"was posted", "was updated", "is up to date",
                              "is a newer run's, and was left alone"};
    const github::Posted posted =
        github::post(rest(), m_event.pull_request->number,
                     {m_matrix.id + "/" + kind, m_run,
                      m_event.run ? m_event.run->attempt : m_session.context().attempt,
                      std::move(markdown), only_replaces});
    if (posted != github::Posted::left_out) {
      log::info("the {} comment {}", kind, outcomes.at(static_cast<std::size_t>(posted)));
    }
  }

  void store_baseline(const report::Report& report) const {
    if (report.baseline && report.baseline->run > m_run && m_session.context().is_workflow_step) {
      return;  // A later push has finished first.
    }
    // An artifact is uploaded by a later step, when this process has gone.
    const auto kept = m_session.variable("RUNNER_TEMP");
    const fs::path folder = (kept ? fs::path(*kept) : m_temporary.path()) / "ci-driver-baseline";
    write_baseline(report.verdict, m_run, report.baseline ? &*report.baseline : nullptr, folder);
    if (!m_services.records.keep(report::k_baseline_record, folder) && kept) {
      m_session.set_outputs(
          {{"baseline", m_services.records.artifact_name(report::k_baseline_record)},
           {"baseline-path", folder}});
    }
  }

  const Session& m_session;
  const ReportOptions& m_options;
  matrix::Matrix m_matrix;
  github::Event m_event;
  std::uint64_t m_run;
  inputs::Services m_services;
  TemporaryFolder m_temporary;
};

}  // namespace

int execute(const Session& session, const ReportOptions& options) {
  return Reporter(session, options).report();
}

}  // namespace ci_driver::cli
