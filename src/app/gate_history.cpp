#include "gate_history.hpp"

#include <algorithm>

#include "ci_driver/app/history.hpp"
#include "ci_driver/history/bundle.hpp"
#include "ci_driver/report/history_findings.hpp"
#include "recorded_tests.hpp"

namespace ci_driver::app {
namespace {

/// With more failed cells, the change is at fault, and the history has little to add.
constexpr std::size_t k_most_cells_consulted = 32;
constexpr std::size_t k_attempts_for_runners = 500;

Strings with_sibling_shards(const Strings& cells, const report::Verdict& verdict) {
  Strings planned;
  for (const report::Row& row : verdict.rows) {
    planned.push_back(row.cell.id);
  }
  Strings all;
  for (const std::string& cell : cells) {
    for (const std::string& shard : recorded_cells_of(CellId::parse(cell).unsharded(), planned)) {
      add_unique(all, shard);
    }
  }
  return all;
}

/// A runner's peers are those that run the same platform, whatever the job.
Strings cells_on_platforms_of(const Strings& cells, Strings recorded) {
  std::erase_if(recorded, [&](const std::string& other) {
    const std::string platform = CellId::parse(other).platform();
    return std::ranges::none_of(
        cells, [&](const std::string& cell) { return CellId::parse(cell).platform() == platform; });
  });
  return recorded;
}

}  // namespace

void consult_history(const Project& project, const fs::path& results, const JobsByCell& jobs,
                     report::Report& report) {
  Strings cells = troubled_cells(report);
  if (cells.empty()) {
    return;
  }
  cells.resize(std::min(cells.size(), k_most_cells_consulted));
  const history::Sources sources = history_sources(project);
  history::History history(sources);
  if (project.context().is_workflow_step) {
    if (!project.event.run) {  // Another run's results are untrusted.
      add_records_of_results(sources, results);
    }
    for (const std::string& scope : sources.scopes().readable()) {
      history.pull_latest(with_sibling_shards(cells, report.verdict), analysis::k_runs_judged,
                          scope);
    }
  }
  history.index_all();
  const std::string& main = sources.scopes().default_branch;
  StringMap runners;
  for (const auto& [cell, job] : jobs) {
    runners[cell] = job.runner;
  }
  add_history({read_test_health(project, history, cells),
               judge_runners(history.summaries({cells_on_platforms_of(cells, history.cells()),
                                                k_attempts_for_runners}),
                             history.runs(analysis::k_runs_judged)),
               main.substr(main.find('/') + 1)},
              runners, report);
}

std::optional<analysis::RunRecord> record_of_run(const Project& project,
                                                 const report::Verdict& verdict,
                                                 const JobsByCell& jobs) {
  const RunContext& context = project.context();
  if (!context.is_workflow_step || project.event.run ||
      !project.services.store.options().scopes.own.starts_with("branch/")) {
    return std::nullopt;
  }
  analysis::RunRecord run{seconds_since_1970(), context.run_id, context.attempt};
  for (const report::Row& row : verdict.rows) {
    const bool is_spared =
        row.state == report::State::reused ||
        (row.state == report::State::skipped && row.cell.kind != plan::Kind::cache);
    if (row.cell.gpu && is_spared) {
      run.spared.push_back(row.cell.id);
    }
    const auto job = jobs.find(row.cell.id);
    if (job != jobs.end() && job->second.queue_seconds && row.cell.kind != plan::Kind::workflow) {
      run.jobs.push_back(
          {row.cell.id, job->second.runner, *job->second.queue_seconds,
           row.state == report::State::missing && job->second.conclusion == "failure"});
    }
  }
  return run.spared.empty() && run.jobs.empty() ? std::nullopt : std::optional(std::move(run));
}

}  // namespace ci_driver::app
