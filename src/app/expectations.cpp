#include "ci_driver/app/expectations.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ci_driver/analysis/test_health.hpp"
#include "ci_driver/analysis/trends.hpp"
#include "ci_driver/app/history.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/cutoff/keyed_job.hpp"
#include "ci_driver/matrix/step.hpp"
#include "recorded_tests.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_attempts_for_durations = 5;
/// A runner that starts with nothing downloads this many, and one that has more uses more.
constexpr std::size_t k_attempts_to_pull_for_levels = 30;
constexpr std::size_t k_attempts_for_levels = 200;

/// The durations of a shard that is reused, or else of the one that last ran in this workspace.
Durations durations_of_siblings(const Project& project, const plan::Plan& plan,
                                const std::vector<std::size_t>& shards,
                                const ExpectationRequest& request) {
  std::optional<results::Result> newest;
  for (const std::size_t shard : shards) {
    const plan::PlannedCell& cell = plan.cells[shard];
    if (cell.cached_pass && cell.fingerprint && !request.is_partial &&
        !has(request.running, shard)) {
      const TemporaryFolder folder;
      if (auto pass = project.past.passes.fetch_result({cell.id, *cell.fingerprint},
                                                       *cell.cached_pass, folder / "pass")) {
        return std::move(pass->result.durations);
      }
    }
    Strings damaged;
    for (auto& [result, folder] : results::load_results(request.results / slug(cell.id), damaged)) {
      if (!newest || result.started > newest->started) {
        newest = std::move(result);
      }
    }
  }
  return newest ? std::move(newest->durations) : Durations();
}

/// What the history has to be asked about.
struct Questions {
  std::map<CellId, Strings> jobs;  ///< Each with its shards.
  /// By cell: those whose measurements make its levels. With items that move, these are all its
  /// shards.
  std::map<std::string, Strings> measured;
};

void add_durations(history::History& history, const Questions& questions,
                   Expectations& expectations) {
  const Strings recorded = history.cells();
  for (const auto& [job, shards] : questions.jobs) {
    // The job may have had another number of shards.
    const analysis::Summaries attempts =
        history.summaries({recorded_cells_of(job, recorded), 4 * k_attempts_for_durations});
    if (Durations durations = usual_durations(
            history.read_tests(latest_evidence(attempts, k_attempts_for_durations)));
        !durations.empty()) {
      expectations.durations[job.text()] = std::move(durations);
    }
  }
}

void add_levels(const Project& project, const plan::Plan& plan, history::History& history,
                const Questions& questions, const CommitFilter& counts,
                Expectations& expectations) {
  const std::string schedule =
      analysis::describe_schedule(plan.tier, plan.trigger.schedule.value_or(""));
  const std::string params = analysis::describe_params(plan.trigger.params);
  const std::size_t count = counts ? SIZE_MAX : k_attempts_for_levels;
  for (const auto& [cell, sources] : questions.measured) {
    analysis::Summaries attempts =
        history.summaries({sources, count, true, scope_of_levels(project)});
    std::erase_if(attempts, [&](const analysis::AttemptSummary& attempt) {
      return counts && !counts(attempt.commit);
    });
    std::vector<analysis::Trend> trends = find_trends(attempts, dealt_cells(project.matrix));
    const Strings own{cell, CellId::parse(cell).unsharded().text()};
    std::erase_if(trends, [&](const analysis::Trend& trend) { return !has(own, trend.cell); });
    if (Levels levels = levels_for(trends, schedule, params); !levels.empty()) {
      expectations.levels[cell] = std::move(levels);
    }
  }
}

Strings all_cells_in(const auto& lists) {
  Strings cells;
  for (const auto& list : lists) {
    cells.insert(cells.end(), list.second.begin(), list.second.end());
  }
  return cells;
}

/// Takes over the durations that other shards have had, and returns what is left to ask.
Questions find_questions(const Project& project, const plan::Plan& plan,
                         const ExpectationRequest& request, Expectations& expectations) {
  const matrix::Matrix& matrix = project.matrix;
  Questions questions;
  std::set<CellId> seen;
  for (const std::size_t index : request.running) {
    const matrix::Cell& cell = matrix.cells[index];
    const std::vector<std::size_t> shards =
        cell.shards() > 1 ? cutoff::shards_of(matrix, index) : std::vector{index};
    Strings ids;
    std::ranges::transform(shards, std::back_inserter(ids),
                           [&](std::size_t shard) { return matrix.cells[shard].id; });
    if (judges_regressions(matrix, cell)) {
      questions.measured[cell.id] = cell.reuses_tests ? ids : Strings{cell.id};
    }
    const CellId job = cell.cell_id().unsharded();
    if (shards.size() == 1 || !seen.insert(job).second) {
      continue;
    }
    const auto is_running = [&](std::size_t shard) { return has(request.running, shard); };
    if (!request.is_partial && std::ranges::all_of(shards, is_running)) {
      questions.jobs[job] = std::move(ids);
    } else if (Durations durations = durations_of_siblings(project, plan, shards, request);
               !durations.empty()) {
      expectations.durations[job.text()] = std::move(durations);
    }
  }
  return questions;
}

}  // namespace

Expectations find_expectations(const Project& project, const plan::Plan& plan,
                               const ExpectationRequest& request) {
  Expectations expectations;
  try {
    const Questions questions = find_questions(project, plan, request, expectations);
    if (questions.jobs.empty() && questions.measured.empty()) {
      return expectations;
    }
    history::History history(history_sources(project));
    if (project.context().is_workflow_step) {
      const std::string scope = scope_of_levels(project);
      history.pull_latest(all_cells_in(questions.jobs), k_attempts_for_durations, scope);
      history.pull_latest(all_cells_in(questions.measured), k_attempts_to_pull_for_levels, scope);
    }
    history.index_all();
    add_durations(history, questions, expectations);
    add_levels(project, plan, history, questions, request.counts_for_levels, expectations);
  } catch (const std::runtime_error& error) {
    log::warning("shards and metrics do without the history: {}", printable(error.what()));
  }
  return expectations;
}

}  // namespace ci_driver::app
