#include "ci_driver/app/history.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/history/attempt_log.hpp"
#include "ci_driver/history/bundle.hpp"
#include "ci_driver/history/history.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "project_identity.hpp"
#include "recorded_tests.hpp"
#include "reporting.hpp"

namespace ci_driver::app {
namespace {

/// GitHub's API for reading bundles. A local call has no event to name the repository, and has no
/// use for bundles where the runs write to a remote that it can list.
std::optional<github::Rest> rest_for_history(const Project& project) {
  std::optional<github::Rest> rest = project.services.rest;
  const auto& remote = project.services.store.options().remote;
  if (!rest || project.context().is_workflow_step) {
    return rest;
  }
  if (remote && remote->can_list()) {
    return std::nullopt;
  }
  if (rest->repository.empty()) {
    rest->repository =
        github_repository_of(project.workspace, project.environment.github.server_url);
  }
  return rest->repository.empty() ? std::nullopt : rest;
}

/// A cell that the matrix no longer has is selected by its id, its job, its platform or both.
bool selects_recorded_cell(const std::string& selector, const std::string& cell) {
  const CellId id = CellId::parse(cell);
  return matches_wildcard(selector, cell) || matches_wildcard(selector + "/*", cell) ||
         matches_wildcard(selector, id.job()) || matches_wildcard(selector, id.platform());
}

Strings select_recorded_cells(const matrix::Matrix& matrix, const Strings& recorded,
                              const Strings& selectors) {
  std::set<std::string> selected;
  for (const std::string& selector : selectors) {
    bool picks_any = false;
    for (const std::size_t cell : matrix::select(matrix, selector)) {
      selected.insert(matrix.cells[cell].id);
      picks_any = true;
    }
    for (const std::string& cell : recorded) {
      if (selector == "all" || selects_recorded_cell(selector, cell)) {
        selected.insert(cell);
        picks_any = true;
      }
    }
    if (!picks_any) {
      const bool is_like_id = selector.find_first_not_of("0123456789abcdef") == std::string::npos;
      throw UserError("'{}' selects no cell; {}", printable(selector),
                      is_like_id ? fmt::format("for one attempt, write `history show {}`", selector)
                                 : suggest_selector(matrix, selector));
    }
  }
  return {selected.begin(), selected.end()};
}

Strings still_in_matrix(const matrix::Matrix& matrix, Strings cells) {
  std::set<CellId> jobs;
  for (const matrix::Cell& cell : matrix.cells) {
    jobs.insert(cell.cell_id().unsharded());
  }
  std::erase_if(cells, [&](const std::string& cell) {
    return !jobs.contains(CellId::parse(cell).unsharded());
  });
  return cells;
}

void add_tests(const Project& project, history::History& past, const Strings& cells, bool are_all,
               report::TestReport& report) {
  report.tests = read_test_health(project, past, cells);
  std::erase_if(report.tests,
                [](const analysis::TestHealth& test) { return test.id.name.empty(); });
  std::ranges::sort(report.tests, [](const analysis::TestHealth& a, const analysis::TestHealth& b) {
    if (a.state != b.state) {
      return a.state < b.state;
    }
    const bool is_by_flakes = a.state == analysis::TestState::flaky && a.flakes() != b.flakes();
    return is_by_flakes ? a.flakes() > b.flakes() : a.id < b.id;
  });
  report.quarantine =
      review_quarantine(project.matrix, report.tests, are_all, seconds_since_1970());
  // A test that is only skipped has no record, but a pattern that matches it is not unmatched.
  std::erase_if(report.tests, [](const analysis::TestHealth& test) {
    return test.state == analysis::TestState::skipped;
  });
}

/// A run's record is of all its cells.
analysis::RunRecords runs_of(history::History& past, const Strings& cells, bool are_all) {
  analysis::RunRecords runs = past.runs();
  for (analysis::RunRecord& run : runs) {
    std::erase_if(run.spared,
                  [&](const std::string& cell) { return !are_all && !has(cells, cell); });
    std::erase_if(run.jobs, [&](const auto& job) { return !are_all && !has(cells, job.cell); });
  }
  return runs;
}

}  // namespace

history::Sources history_sources(const Project& project) {
  return {.store = project.services.store,
          .project = project_identity(project, project.environment),
          .matrix_id = project.matrix.id,
          .keep = project.matrix.keep_history,
          .rest = rest_for_history(project),
          .recent_runs = project.past.recent_runs};
}

bool for_each_attempt(const Project& project, const Strings& selectors, std::size_t limit,
                      const std::function<void(const history::Attempt&)>& visit) {
  history::History past(history_sources(project));
  past.update();
  std::optional<Strings> cells;
  if (!selectors.empty()) {
    cells = select_recorded_cells(project.matrix, past.cells(), selectors);
  }
  // One more than the limit shows whether there are more.
  std::vector<history::RecordRef> records =
      past.latest(cells, limit == SIZE_MAX ? limit : limit + 1);
  past.close_indexes();  // The visitor may wait long for a pager.

  const bool has_more = records.size() > limit;
  records.resize(std::min(records.size(), limit));
  for (const history::RecordRef& record : records) {
    if (const auto attempt = past.read(record)) {
      visit(*attempt);
    }
  }
  return has_more;
}

report::HistoryReport analyse_history(const Project& project, const Strings& selectors,
                                      HistoryQuestions questions) {
  const history::Sources sources = history_sources(project);
  history::History past(sources);
  past.update();
  const bool are_all = selectors.empty();
  const Strings cells =
      are_all ? past.cells() : select_recorded_cells(project.matrix, past.cells(), selectors);
  const Strings current = are_all ? still_in_matrix(project.matrix, cells) : cells;

  const GitHubVariables& github = project.environment.github;
  const std::string repository = github.repository.empty()
                                     ? github_repository_of(project.workspace, github.server_url)
                                     : github.repository;
  report::HistoryReport report{project.matrix.name,
                               repository.empty() ? "" : github.server_url + "/" + repository,
                               seconds_since_1970()};
  const std::string& main = sources.scopes().default_branch;
  report.tests.default_branch = main.substr(main.find('/') + 1);
  if (questions.tests) {
    add_tests(project, past, current, are_all, report.tests);
  }
  if (questions.metrics || questions.runners) {
    report.attempts = std::make_unique<analysis::Summaries>(
        past.summaries({questions.runners ? cells : current, SIZE_MAX, questions.metrics}));
  }
  if (questions.metrics) {
    report.trends = find_trends(*report.attempts, dealt_cells(project.matrix));
    std::erase_if(report.trends, [&](const analysis::Trend& trend) {
      return !std::ranges::binary_search(current, trend.attempts.back()->cell);
    });
  }
  if (questions.runners) {
    const analysis::RunRecords runs = runs_of(past, cells, are_all);
    report.machines = judge_runners(*report.attempts, runs);
    report.weeks = add_up_weeks(*report.attempts, runs);
  }
  return report;
}

AttemptDetails find_attempt(const Project& project, const std::string& id) {
  history::History past(history_sources(project));
  past.update();
  const std::vector<history::RecordRef> records = past.with_id(id);
  if (records.size() != 1) {
    throw UserError("{} id that starts with '{}'; `history runs` lists them",
                    records.empty() ? "no attempt has an" : "several attempts have an",
                    printable(id));
  }
  const auto attempt = past.read(records.front());
  if (!attempt) {
    throw InfraError("the record of attempt {} cannot be read", id);
  }
  return {*attempt, past.read_result(*attempt)};
}

StringMap bundle_history(const Project& project, const std::optional<analysis::RunRecord>& record,
                         const fs::path& results, Strings& warnings) {
  // The results of another run are untrusted, and its own gate has bundled them.
  if (!project.context().is_workflow_step || project.event.run) {
    return {};
  }
  if (record) {
    warn_if_fails("the run is not in the history", warnings, [&] {
      const Deadline deadline(std::chrono::seconds(30), "it takes too long");
      append(history_sources(project), *record, results);
    });
  }
  StringMap step_outputs;
  warn_if_fails("the run's history was not bundled", warnings, [&] {
    const fs::path folder =
        project.workspace / k_state_folder / "history" / std::to_string(project.context().run_id);
    if (const auto name = bundle_for_artifact(history_sources(project), results, folder)) {
      prepare_state_folder(project.workspace);
      const auto days = std::chrono::ceil<std::chrono::days>(project.matrix.keep_history);
      step_outputs = {{"history", *name}, {"history-days", std::to_string(days.count())}};
    }
  });
  return step_outputs;
}

}  // namespace ci_driver::app
