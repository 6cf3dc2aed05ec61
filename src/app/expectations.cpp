#include "ci_driver/app/expectations.hpp"

#include <algorithm>
#include <map>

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
std::optional<Durations> durations_of_siblings(const Project& project, const plan::Plan& plan,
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
  return newest ? std::optional(std::move(newest->durations)) : std::nullopt;
}

/// What the history has to be asked about.
struct Questions {
  std::map<CellId, Strings> jobs;  ///< Each with its shards.
  Strings measured_cells;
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
                const Strings& cells, Expectations& expectations) {
  const std::string schedule =
      analysis::describe_schedule(plan.tier, plan.trigger.schedule.value_or(""));
  const std::string params = analysis::describe_params(plan.trigger.params);
  for (const std::string& cell : cells) {
    const analysis::Summaries attempts =
        history.summaries({{cell}, k_attempts_for_levels, true, scope_of_levels(project)});
    if (Levels levels = levels_for(find_trends(attempts), schedule, params); !levels.empty()) {
      expectations.levels[cell] = std::move(levels);
    }
  }
}

void ask_history(const Project& project, const plan::Plan& plan, const Questions& questions,
                 Expectations& expectations) {
  history::History history(history_sources(project));
  if (project.context().is_workflow_step) {
    Strings shards;
    for (const auto& job : questions.jobs) {
      shards.insert(shards.end(), job.second.begin(), job.second.end());
    }
    history.pull_latest(shards, k_attempts_for_durations, scope_of_levels(project));
    history.pull_latest(questions.measured_cells, k_attempts_to_pull_for_levels,
                        scope_of_levels(project));
  }
  history.index_all();
  add_durations(history, questions, expectations);
  add_levels(project, plan, history, questions.measured_cells, expectations);
}

}  // namespace

Expectations find_expectations(const Project& project, const plan::Plan& plan,
                               const ExpectationRequest& request) {
  const matrix::Matrix& matrix = project.matrix;
  Expectations expectations;
  Questions questions;
  std::set<CellId> seen;
  for (const std::size_t index : request.running) {
    const matrix::Cell& cell = matrix.cells[index];
    if (cell.job->is_workflow_call()) {
      continue;
    }
    if (std::ranges::any_of(steps_of(matrix, cell), &matrix::Step::judges_regressions)) {
      questions.measured_cells.push_back(cell.id);
    }
    const CellId job = cell.cell_id().unsharded();
    if (cell.shards() == 1 || !seen.insert(job).second) {
      continue;
    }
    const std::vector<std::size_t> shards = cutoff::shards_of(matrix, index);
    const bool is_whole =
        !request.is_partial &&
        std::ranges::all_of(shards, [&](std::size_t shard) { return has(request.running, shard); });
    if (auto durations =
            is_whole ? std::nullopt : durations_of_siblings(project, plan, shards, request)) {
      if (!durations->empty()) {
        expectations.durations[job.text()] = std::move(*durations);
      }
    } else if (is_whole) {
      std::ranges::transform(shards, std::back_inserter(questions.jobs[job]),
                             [&](std::size_t shard) { return matrix.cells[shard].id; });
    }
  }
  try {
    if (!questions.jobs.empty() || !questions.measured_cells.empty()) {
      ask_history(project, plan, questions, expectations);
    }
  } catch (const InfraError& error) {
    log::warning("shards and metrics do without the history: {}", printable(error.what()));
  }
  return expectations;
}

}  // namespace ci_driver::app
