#include "ci_driver/facts/planning.hpp"

#include <algorithm>

#include "cached_passes.hpp"
#include "caches.hpp"
#include "ci_driver/facts/earlier_run.hpp"
#include "ci_driver/inputs/wheel_sources.hpp"
#include "ci_driver/plan/planner.hpp"

namespace ci_driver::facts {
namespace {

/// Adds to the draft's facts which of its caches are stored, and which of its cells have passed
/// before. False if it added nothing, so that the draft stands.
bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                const inputs::Services& services, const history::Passes& passes, Planning& draft) {
  plan::Facts& facts = draft.facts;
  find_caches(sources, services, draft.plan, facts);
  if (sources.may_reuse) {
    draft.pass_answers = find_reusable_passes(matrix, passes, draft.plan);
  }
  for (const auto& [cell, answer] : draft.pass_answers) {
    if (const CachedPass* pass = std::get_if<CachedPass>(&answer)) {
      facts.cached_passes[cell] = *pass;
    }
  }
  return !facts.caches.empty() || !facts.cached_passes.empty();
}

/// Adds to `facts` what each moving wheel set is at this moment.
void resolve_wheels(const matrix::Matrix& matrix, const Sources& sources,
                    const inputs::Services& services, plan::Facts& facts) {
  for (const matrix::Wheels& wheels : matrix.wheels) {
    const bool is_used = matrix.first_user_of(wheels) != nullptr;
    try {
      if (const auto resolved = is_used
                                    ? inputs::resolve_wheels(services, wheels, sources.workspace)
                                    : std::nullopt) {
        facts.resolved_wheels[wheels.name] = *resolved;
      }
    } catch (const InfraError& error) {
      facts.warnings.push_back(fmt::format(
          "wheel set '{}' cannot be resolved, so the cells that need it are not reused: {}",
          wheels.name, error.what()));
    }
  }
}

}  // namespace

Planning plan_with_stores(const matrix::Matrix& matrix, const Sources& sources,
                          const inputs::Services& services, const history::Passes& passes,
                          const std::vector<std::size_t>& selection) {
  Planning planning{empty_snapshot(matrix, tier_of(sources.event.name), sources)};
  auto& [snapshot, facts, pass_answers, plan] = planning;
  facts = gather(matrix, sources, snapshot);
  facts.scope = services.store.options().scopes.own;
  facts.selection = selection;
  facts.may_reuse = sources.may_reuse;
  resolve_wheels(matrix, sources, services, facts);

  plan = make_plan(matrix, facts, snapshot.input_sets);
  if (const auto& request = sources.event.pull_request) {
    plan.demand = demand_of(matrix, plan, *request);
  }
  if (sources.may_repeat) {
    plan.repeats = find_run_to_repeat(matrix, sources, plan, sources.context.run_id);
  }
  if (!plan.repeats && ask_stores(matrix, sources, services, passes, planning)) {
    const std::string demand = plan.demand;
    plan = make_plan(matrix, facts, snapshot.input_sets);
    plan.demand = demand;
  }
  return planning;
}

plan::Plan plan_for_keys(const matrix::Matrix& matrix, const Sources& sources,
                         const inputs::Services& services) {
  Snapshot snapshot = empty_snapshot(matrix, tier_of(sources.event.name), sources);
  plan::Facts facts = gather(matrix, sources, snapshot);
  if (std::ranges::any_of(matrix.cells, [](const matrix::Cell& cell) {
        return cell.job->is_cache() && cell.has_wheels();
      })) {
    resolve_wheels(matrix, sources, services, facts);
  }
  return make_plan(matrix, facts, snapshot.input_sets);
}

}  // namespace ci_driver::facts
