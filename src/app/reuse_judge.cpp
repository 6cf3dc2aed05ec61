#include "ci_driver/app/reuse_judge.hpp"

#include <algorithm>

namespace ci_driver::app {
namespace {

history::RunCircumstances circumstances_of(const run::Run& run, const run::CellRef& cell,
                                           const results::Result& result) {
  const run::Settings& settings = run.settings;
  history::RunCircumstances found{may_be_on_wrong_machine(settings, cell.definition)};
  for (const matrix::LocatedString& secret : cell.definition.job->secrets) {
    if (value_or(settings.env, secret.value).empty()) {
      found.missing_secrets.push_back(secret.value);
    }
  }
  for (const std::size_t need : cell.definition.needs()) {
    if (run.choice_of(need)) {
      found.narrowed_needs.push_back(run.plan.cells[need].id);
    }
  }
  found.failed_needs = result.failed_needs;
  for (const results::StageResult& stage : result.stages) {
    if (const auto metric = std::ranges::find_if(stage.metrics, &results::Metric::is_unjudged);
        metric != stage.metrics.end()) {
      found.unjudged_metric = metric->name;
    }
  }
  if (cell.planned.fingerprint) {
    found.fingerprint_changed = (result.observation && result.observation->is_stale) ||
                                !settings.work_tree.is_as_planned(cell.planned);
    found.rewritten_input = settings.work_tree.rewritten_input(cell.definition, result.started);
  }
  return found;
}

}  // namespace

bool may_be_on_wrong_machine(const run::Settings& settings, const matrix::Cell& cell) {
  return settings.no_gpu_check &&
         (cell.uses_gpu() || run::why_unfit(cell.platform(), settings.context().arch, nullptr));
}

std::optional<std::string> why_inputs_are_in_doubt(const run::Run& run, const run::CellRef& cell,
                                                   const results::Result& result) {
  return why_not_reusable(circumstances_of(run, cell, result));
}

history::ReuseEffect ReuseJudge::effect_of(const run::CellRef& cell,
                                           const results::Result& result) {
  const std::pair key(cell.index, result.started);
  std::unique_lock lock(m_mutex);
  if (const auto known = m_effects.find(key); known != m_effects.end()) {
    return known->second;
  }
  lock.unlock();
  history::ReuseEffect effect = reuse_effect(
      result, history::is_clean_pass(result) ? circumstances_of(m_run, cell, result)
                                             : history::RunCircumstances{may_be_on_wrong_machine(
                                                   m_run.settings, cell.definition)});
  lock.lock();
  return m_effects.try_emplace(key, std::move(effect)).first->second;
}

}  // namespace ci_driver::app
