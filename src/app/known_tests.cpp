#include "ci_driver/app/known_tests.hpp"

#include <set>

#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/run/last_runs.hpp"

namespace ci_driver::app {

Strings known_test_names(const Checkout& checkout, const Strings& selectors) {
  std::set<std::string> names;
  for (const matrix::Cell& cell : checkout.matrix.cells) {
    if (!is_among(cell, selectors)) {
      continue;
    }
    auto last_run = run::read_last_run(checkout.workspace, cell.id).value_or(results::LastRun());
    for (results::KnownStage& stage : last_run.stages) {
      for (results::KnownTest& test : stage.tests) {
        names.insert(std::move(test.name));
      }
    }
  }
  return {names.begin(), names.end()};
}

std::optional<results::LastRun> LastRuns::of(const matrix::Cell& cell) const {
  if (m_elsewhere) {
    const auto found = std::ranges::find(*m_elsewhere, cell.id, &results::Result::cell);
    return found == m_elsewhere->end() ? std::nullopt : std::optional(last_run_of(*found));
  }
  if (auto last_run = run::read_last_run(m_checkout.workspace, cell.id)) {
    return last_run;
  }
  // A result may have been put there by hand, or be older than the list of tests.
  Strings damaged;
  const auto stored = results::load_results(m_results / slug(cell.id), damaged);
  return stored.empty() ? std::nullopt : std::optional(last_run_of(stored.front().result));
}

void LastRuns::require_any(const Strings& selectors) const {
  const auto has_run = [&](const matrix::Cell& cell) {
    return is_among(cell, selectors) && of(cell);
  };
  if (std::ranges::none_of(m_checkout.matrix.cells, has_run)) {
    throw UserError("there is no earlier run{}{} here; for a CI run's failures, add --from-run ID",
                    selectors.empty() ? "" : " of ", join(selectors, " or "));
  }
}

Tier LastRuns::tier_of_failures(const Strings& selectors) const {
  Tier tier = Tier::presubmit;
  for (const matrix::Cell& cell : m_checkout.matrix.cells) {
    const auto last_run = is_among(cell, selectors) ? of(cell) : std::nullopt;
    if (last_run && last_run->has_failures()) {
      tier = std::max(tier, last_run->tier);
    }
  }
  return tier;
}

Strings LastRuns::unknown_failed_cells() const {
  Strings ids;
  for (std::size_t i = 0; m_elsewhere && i < m_elsewhere->size(); ++i) {
    const results::Result& result = (*m_elsewhere)[i];
    if (!m_checkout.matrix.find_cell(result.cell) && last_run_of(result).has_failures()) {
      ids.push_back(result.cell);
    }
  }
  return ids;
}

}  // namespace ci_driver::app
