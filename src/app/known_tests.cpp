#include "ci_driver/app/known_tests.hpp"

#include <set>

#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/run/last_runs.hpp"

namespace ci_driver::app {
namespace {

/// Adds to `recalled` what the cell failed with, apart from what the user has `chosen`.
void recall_choices(const matrix::Matrix& matrix, const matrix::Cell& cell,
                    const results::LastRun& last_run, const TriggerChoices& chosen,
                    TriggerChoices& recalled) {
  for (const matrix::Param& param : matrix.params) {
    const bool matters =
        last_run.params.contains(param.name) || cell.reads().has({"params", param.name});
    const std::string value = value_or(last_run.params, param.name, param.fallback.text());
    if (matters && !chosen.params.contains(param.name) &&
        recalled.params.try_emplace(param.name, value).first->second != value) {
      throw UserError("the cells failed with different values of '{}'; name one, or give --param",
                      param.name);
    }
  }
  if (!chosen.schedule && has(schedule_names(matrix.schedules), last_run.schedule)) {
    if (recalled.schedule.value_or(last_run.schedule) != last_run.schedule) {
      throw UserError("the cells failed on different schedules; name one, or give --schedule");
    }
    recalled.schedule = last_run.schedule;
  }
}

}  // namespace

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

Tier LastRuns::recall_failures(const Strings& selectors, TriggerChoices& choices) const {
  const matrix::Matrix& matrix = m_checkout.matrix;
  Tier tier = Tier::presubmit;
  TriggerChoices recalled;
  for (const matrix::Cell& cell : matrix.cells) {
    const auto last_run = is_among(cell, selectors) ? of(cell) : std::nullopt;
    if (last_run && last_run->has_failures()) {
      tier = std::max(tier, last_run->tier);
      recall_choices(matrix, cell, *last_run, choices, recalled);
    }
  }
  choices.params.merge(recalled.params);
  choices.schedule = choices.schedule ? choices.schedule : recalled.schedule;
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
