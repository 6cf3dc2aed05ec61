#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/reuse.hpp"
#include "planning_steps.hpp"

namespace ci_driver::plan {
namespace {

Plan describe_event(const matrix::Matrix& matrix, const Facts& facts) {
  Plan plan;
  plan.name = matrix.name;
  plan.tier = facts.tier;
  plan.change_origin = facts.change.origin;
  plan.warnings = facts.warnings;
  plan.commit = facts.commit;
  plan.scope = facts.scope;
  plan.resolved_wheels = facts.resolved_wheels;
  plan.learnt = matrix.learnt;
  plan.trigger = matrix.trigger.value_or(matrix::Trigger());
  if (!plan.trigger.schedule) {
    plan.warnings.emplace_back(
        "the event names none of the schedules, so this stands for all; choose one with "
        "--schedule");
  }
  plan.least_coverage = matrix.coverage;
  plan.changed_lines = facts.change.lines;
  for (const matrix::Wheels& wheels : matrix.wheels) {
    if (wheels.instead) {
      plan.wheel_overrides[wheels.name] = *wheels.instead;
    }
  }
  if (facts.change.merges_into_old_base) {
    plan.blockers.emplace_back(
        "GitHub handed this run the merge into the pull request's old base; push, or edit the "
        "pull request once more");
  }
  const auto& paths = facts.change.paths;
  if (paths) {
    std::ranges::transform(*paths, std::back_inserter(plan.changed.emplace()), &ChangedPath::path);
  } else if (facts.tier == Tier::presubmit) {
    plan.warnings.push_back("the change is unknown, so it touches every cell: " +
                            facts.change.origin);
  }
  return plan;
}

/// The areas that the change may have touched.
Strings touched_areas_of(const matrix::Matrix& matrix, const Facts& facts,
                         const InputSets& input_sets, const AffectedCells& affected) {
  Strings areas;
  for (std::size_t i = 0; i < matrix.areas.size(); ++i) {
    if (!facts.change.paths || affected.in_group(input_sets.any_area_group(i))) {
      areas.push_back(matrix.areas[i].name);
    }
  }
  return areas;
}

Kind kind_of(const matrix::Job& job) {
  if (job.is_cache()) {
    return Kind::cache;
  }
  return job.is_workflow_call() ? Kind::workflow : Kind::stages;
}

PlannedCell describe_cell(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  const matrix::Job& job = *cell.job;
  PlannedCell planned;
  planned.id = cell.id;
  planned.job = job.name;
  planned.platform = job.platform->name;
  planned.gpu = job.platform->gpu;
  planned.kind = kind_of(job);
  planned.caller = caller_id(job);
  planned.allow_failure = cell.settings.allow_failure;
  planned.may_end_as_skipped = cell.may_end_as_skipped;
  const auto ids_of = [&](const std::vector<std::size_t>& cells) {
    Strings ids;
    std::ranges::transform(cells, std::back_inserter(ids),
                           [&](std::size_t other) { return matrix.cells[other].id; });
    return ids;
  };
  planned.needs = ids_of(cell.needs());
  planned.waits_for = ids_of(cell.awaited());
  planned.if_needs = job.if_needs.value;
  planned.follows = job.needs_passes() ? Strings() : ids_of(cell.followed());
  return planned;
}

/// For each cell, whether its fingerprint covers all the wheels and values that it and its needs
/// will get.
std::vector<bool> find_cells_with_known_inputs(const matrix::Matrix& matrix,
                                               const StringMap& resolved_wheels) {
  const auto is_known = [&](const matrix::Wheels& wheels) {
    return !wheels.instead &&
           (resolved_wheels.contains(wheels.name) || (!wheels.github && !wheels.dir));
  };
  std::vector<bool> known;
  known.reserve(matrix.cells.size());
  for (const matrix::Cell& cell : matrix.cells) {
    known.push_back(
        std::ranges::all_of(matrix.wheels_of(cell), is_known) &&
        !reads_unplanned_value(matrix, cell) &&
        std::ranges::all_of(cell.needs(), [&](std::size_t need) -> bool { return known[need]; }));
  }
  return known;
}

}  // namespace

Plan undecided_plan(const matrix::Matrix& matrix, const Facts& facts, const InputSets& input_sets,
                    const AffectedCells& affected) {
  Plan plan = describe_event(matrix, facts);
  plan.declarations = declarations_of(matrix, input_sets.matrix_file());
  const Strings touched = touched_areas_of(matrix, facts, input_sets, affected);
  plan.changed_areas = facts.tier == Tier::presubmit ? touched : names_of(matrix.areas);
  plan.touched_areas = matrix.reads.has({"touched"}) ? touched : Strings();
  const matrix::EvalContext eval_context = plan.eval_context();
  Strings own;
  const Strings hashes = facts.digests ? fingerprints(matrix, eval_context, input_sets,
                                                      *facts.digests, facts.resolved_wheels, &own)
                                       : Strings();
  const std::vector<bool> has_known_inputs =
      find_cells_with_known_inputs(matrix, facts.resolved_wheels);
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    const matrix::Cell& cell = matrix.cells[i];
    const matrix::Job& job = *cell.job;
    PlannedCell& planned = plan.cells.emplace_back(describe_cell(matrix, cell));
    if (facts.digests) {
      planned.fingerprint = hashes[i];
      planned.own_fingerprint = own[i];
    }
    if (const auto state = facts.caches.find(cell.id); state != facts.caches.end()) {
      planned.cache = state->second;
    }
    planned.reads_submodule = input_sets.reads_submodule(i);
    // A release must be made anew: its `after` steps publish it, and it may hold the tag's name.
    const bool is_for_tag = is_started_by_tag(job, facts);
    planned.is_recordable = planned.fingerprint && !is_for_tag && job.is_ever_reused() &&
                            !planned.allow_failure && has_known_inputs[i] &&
                            cell.needs_in_steps.empty();
    planned.gives_outputs = passes_on_outputs(matrix, i, eval_context);
    planned.gives_only_values = planned.gives_outputs && cell.outputs.empty();
    // A second key says what its needs made, and not whether they all passed.
    planned.may_cut_off =
        facts.may_reuse && planned.is_recordable && job.reuses_on(facts.tier) && job.needs_passes();
    planned.measures_coverage = (is_for_tag || matrix.is_due(job, facts.tier)) &&
                                !why_switched_off(matrix, cell, eval_context) &&
                                measures_coverage(matrix, cell, eval_context);
  }
  return plan;
}

}  // namespace ci_driver::plan
