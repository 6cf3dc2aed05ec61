#include <fmt/core.h>

#include "ci_driver/matrix/selector.hpp"
#include "planning_steps.hpp"

namespace ci_driver::plan {
namespace {

/// Whether the rule reads what an edit of the pull request can change.
bool may_lapse(const matrix::Rule& rule) {
  matrix::Reads reads;
  if (rule.condition) {
    reads.add(rule.condition->value);
  }
  return reads.has_editable();
}

std::vector<std::size_t> cells_selected_by(const matrix::LocatedStrings& selectors,
                                           const matrix::Matrix& matrix,
                                           matrix::TagJobs tag_jobs = matrix::TagJobs::if_named) {
  std::vector<std::size_t> cells;
  for (const matrix::LocatedString& selector : selectors) {
    std::ranges::copy(matrix::select(matrix, selector.value, tag_jobs), std::back_inserter(cells));
  }
  return cells;
}

/// For a rule whose condition is false. An edit of the pull request may make it true, and the rule
/// then adds back what an earlier one removed.
void note_unmet_condition(Decisions& decisions, const matrix::Rule& rule) {
  for (const std::size_t cell : cells_selected_by(rule.add, decisions.matrix())) {
    if (auto& exclusion = decisions.exclusion(cell); exclusion && may_lapse(rule)) {
      exclusion->may_lapse = true;
    }
  }
}

/// `path` is the first changed path among the rule's, or null.
void apply_rule(Decisions& decisions, const matrix::Rule& rule, const std::string* path,
                const expr::Context& context) {
  // With an unknown change its paths may have changed: enough to add, but not to remove.
  const bool is_unsure = rule.paths && !decisions.facts().change.paths;
  if (rule.paths && !path && !is_unsure) {
    return;
  }
  if (rule.condition && !matrix::evaluate(*rule.condition, context).truthy()) {
    note_unmet_condition(decisions, rule);
    return;
  }
  const std::string by = fmt::format("by {}{}", rule.title, path ? ": " + *path + " changed" : "");
  for (const std::size_t cell : cells_selected_by(rule.add, decisions.matrix())) {
    decisions.add(cell, "added " + by);
  }
  if (is_unsure) {
    return;
  }
  for (const std::size_t cell :
       cells_selected_by(rule.remove, decisions.matrix(), matrix::TagJobs::like_others)) {
    decisions.exclude(cell, {Untested::rules, "removed " + by, may_lapse(rule)});
  }
}

}  // namespace

void apply_rules(Decisions& decisions, const InputSets& input_sets) {
  const matrix::Matrix& matrix = decisions.matrix();
  const Facts& facts = decisions.facts();
  const PullRequest request = facts.pull_request.value_or(PullRequest());
  const matrix::Trigger& trigger = decisions.plan().trigger;
  const expr::Context context{
      {{"tier", k_tiers(facts.tier)},
       {"changed", changed_value(matrix, decisions.plan().changed_areas)},
       {"params", params_value(matrix.params, trigger.params)},
       {"github", trigger.github},
       {"pr", matrix::pull_request_value({request.title, "", request.labels, request.draft},
                                         request.branch, request.fork)}}};
  for (std::size_t i = 0; i < matrix.rules.size(); ++i) {
    const std::string* path = decisions.affected().in_group(input_sets.any_rule_group(i));
    apply_rule(decisions, matrix.rules[i], path, context);
  }
}

}  // namespace ci_driver::plan
