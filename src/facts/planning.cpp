#include "ci_driver/facts/planning.hpp"

#include <algorithm>

#include "cached_passes.hpp"
#include "caches.hpp"
#include "ci_driver/facts/earlier_run.hpp"
#include "ci_driver/inputs/wheel_sources.hpp"
#include "ci_driver/plan/planner.hpp"

namespace ci_driver::facts {
namespace {

/// Adds to `facts` which of the draft's caches are stored, and which of its cells have passed
/// before. False if it added nothing, so that the draft stands.
bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                const inputs::Services& services, const history::Passes& passes,
                const plan::Plan& draft, plan::Facts& facts) {
  find_caches(sources, services, draft, facts);
  if (sources.may_reuse) {
    find_cached_passes(matrix, passes, draft, facts);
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
          "the cells that need wheel set '{}' will look for it themselves, and are not reused: {}",
          wheels.name, error.what()));
    }
  }
}

}  // namespace

plan::Plan plan_with_stores(const matrix::Matrix& matrix, const Sources& sources,
                            const inputs::Services& services, const history::Passes& passes,
                            const std::vector<std::size_t>& selection) {
  plan::InputSets input_sets(matrix, tier_of(sources.event.name), sources.matrix_file);
  plan::Facts facts = gather(matrix, sources, input_sets);
  facts.scope = services.store.options().scopes.own;
  facts.selection = selection;
  resolve_wheels(matrix, sources, services, facts);

  plan::Plan draft = make_plan(matrix, facts, input_sets);
  if (const auto& request = sources.event.pull_request) {
    draft.demand = demand_of(draft, *request);
  }
  if (sources.may_repeat) {
    draft.repeats = find_run_to_repeat(matrix, sources, draft, sources.context.run_id);
  }
  if (draft.repeats || !ask_stores(matrix, sources, services, passes, draft, facts)) {
    return draft;
  }
  plan::Plan plan = make_plan(matrix, facts, input_sets);
  plan.demand = draft.demand;
  return plan;
}

plan::Plan plan_for_keys(const matrix::Matrix& matrix, const Sources& sources,
                         const inputs::Services& services) {
  plan::InputSets input_sets(matrix, tier_of(sources.event.name), sources.matrix_file);
  plan::Facts facts = gather(matrix, sources, input_sets);
  if (std::ranges::any_of(matrix.cells, [](const matrix::Cell& cell) {
        return cell.job->is_cache() && cell.has_wheels();
      })) {
    resolve_wheels(matrix, sources, services, facts);
  }
  return make_plan(matrix, facts, input_sets);
}

}  // namespace ci_driver::facts
