#include "recorded_tests.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

namespace ci_driver::app {
namespace {

/// More attempts are read than runs are judged, as a test may be reused in most of them, and may
/// have been failing for longer. A large suite gets fewer, down to the number that is judged.
constexpr std::size_t k_most_attempts = 4 * analysis::k_runs_judged;
constexpr std::size_t k_most_results_of_a_cell = 100'000;
/// Reruns of single tests are attempts too, and must not hide the whole ones.
constexpr std::size_t k_attempts_looked_at = 5 * k_most_attempts;

std::size_t attempts_to_read(const analysis::Summaries& attempts) {
  const std::size_t tests = std::ranges::max(attempts, {}, &analysis::AttemptSummary::tests).tests;
  return std::clamp(k_most_results_of_a_cell / std::max<std::size_t>(tests, 1),
                    analysis::k_runs_judged, k_most_attempts);
}

}  // namespace

std::string scope_of_levels(const Project& project) {
  const Scopes& scopes = project.services.store.options().scopes;
  return scopes.own == k_local_scope ? scopes.own : scopes.default_branch;
}

Strings dealt_cells(const matrix::Matrix& matrix) {
  Strings cells;
  for (const matrix::Cell& cell : matrix.cells) {
    if (cell.reuses_tests && cell.shards() > 1) {
      cells.push_back(cell.id);
    }
  }
  return cells;
}

Strings recorded_cells_of(const CellId& job, const Strings& recorded) {
  Strings cells;
  std::ranges::copy_if(recorded, std::back_inserter(cells), [&](const std::string& cell) {
    return cell.starts_with(job.text()) && CellId::parse(cell).unsharded() == job;
  });
  return cells;
}

std::vector<const analysis::AttemptSummary*> latest_evidence(const analysis::Summaries& attempts,
                                                             std::size_t count) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> taken;
  std::vector<const analysis::AttemptSummary*> latest;
  for (const analysis::AttemptSummary& attempt : attempts) {
    if (attempt.is_evidence() && taken[{attempt.cell, attempt.scope}]++ < count) {
      latest.push_back(&attempt);
    }
  }
  return latest;
}

std::vector<analysis::TestHealth> read_test_health(const Project& project,
                                                   history::History& history,
                                                   const Strings& cells) {
  std::set<CellId> jobs;
  for (const std::string& cell : cells) {
    jobs.insert(CellId::parse(cell).unsharded());
  }
  const Strings recorded = history.cells();
  std::vector<analysis::TestHealth> tests;
  for (const CellId& job : jobs) {
    const analysis::Summaries attempts =
        history.summaries({recorded_cells_of(job, recorded), k_attempts_looked_at});
    if (attempts.empty()) {
      continue;
    }
    const auto latest = latest_evidence(attempts, attempts_to_read(attempts));
    const auto evidence = std::ranges::count_if(attempts, &analysis::AttemptSummary::is_evidence);
    std::ranges::move(judge_health(history.read_tests(latest),
                                   project.services.store.options().scopes.default_branch,
                                   std::ssize(latest) < evidence),
                      std::back_inserter(tests));
  }
  return tests;
}

}  // namespace ci_driver::app
