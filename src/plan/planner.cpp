#include "ci_driver/plan/planner.hpp"

#include "planning_steps.hpp"

namespace ci_driver::plan {

Plan make_plan(const matrix::Matrix& matrix, const Facts& facts, InputSets& input_sets) {
  const AffectedCells affected(matrix, facts.change, input_sets);
  Decisions decisions(matrix, facts, affected, undecided_plan(matrix, facts, input_sets, affected));
  start_from_tier_and_change(decisions);
  if (!facts.selection.empty()) {
    apply_selection(decisions);
  } else if (facts.tier == Tier::presubmit) {
    apply_rules(decisions, input_sets);
    apply_trailers(decisions);
  }
  exclude_disabled(decisions);
  exclude_dependants(decisions);
  settle_needs_and_reuse(decisions);
  add_merge_blockers(decisions);
  return std::move(decisions.plan());
}

}  // namespace ci_driver::plan
