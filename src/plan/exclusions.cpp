#include <fmt/core.h>

#include "ci_driver/matrix/has_work.hpp"
#include "planning_steps.hpp"

namespace ci_driver::plan {
namespace {

/// The first of the cell's needs that is excluded and would have had work to do.
std::optional<std::size_t> first_excluded_need(Decisions& decisions, std::size_t cell) {
  if (!decisions.matrix().cells[cell].job->needs_passes()) {
    return std::nullopt;
  }
  for (const std::size_t need : decisions.matrix().cells[cell].needs()) {
    if (decisions.exclusion(need) && !decisions.is_idle(need)) {
      return need;
    }
  }
  return std::nullopt;
}

/// A green gate would still stand when an edit lifts the reason, until the next run's gate
/// starts. Meanwhile the pull request could merge untested.
void block_merge_while_reasons_may_lapse(Decisions& decisions) {
  Strings ids;
  bool is_by_rule = false;
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const PlannedCell& cell = decisions.plan().cells[i];
    if (cell.kind != Kind::cache && cell.untested == Untested::rules && decisions.exclusion(i) &&
        decisions.exclusion(i)->may_lapse) {
      ids.push_back(cell.id);
      is_by_rule |= !decisions.is_idle(i);
    } else if (cell.action != Action::skip &&
               spares_step_for_draft(decisions.matrix(), decisions.matrix().cells[i],
                                     decisions.plan().eval_context())) {
      ids.push_back("a stage of " + cell.id);
    }
  }
  if (!ids.empty()) {
    decisions.plan().blockers.push_back(fmt::format(
        "{2} leaves out {0} because of the pull request's draft state, labels or title; "
        "change that to run {1}, or set 'block-merge: []' to merge without {1}",
        join_some(ids, 5), ids.size() == 1 ? "it" : "them", is_by_rule ? "a rule" : "an 'if'"));
  }
}

void block_merge_as_told(Decisions& decisions) {
  for (const matrix::ExclusionCause blocked : *decisions.matrix().block_merge) {
    const std::string cause = matrix::k_exclusion_causes(blocked);
    Strings ids;
    for (const PlannedCell& cell : decisions.plan().cells) {
      if (cell.kind != Kind::cache && cell.untested == k_untested.parse(cause)) {
        ids.push_back(cell.id);
      }
    }
    if (!ids.empty()) {
      decisions.plan().blockers.push_back(
          fmt::format("'block-merge: {}' forbids leaving out {}", cause, join_some(ids, 5)));
    }
  }
}

}  // namespace

void exclude_disabled(Decisions& decisions) {
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const matrix::Cell& cell = decisions.matrix().cells[i];
    const matrix::Platform& platform = cell.platform();
    if (decisions.is_stored(i)) {
      decisions.exclusion(i).reset();
      if (decisions.runs(i) || decisions.plan().cells[i].untested) {
        decisions.reuse_cache(i);
      }
    } else if (!decisions.exclusion(i) &&
               (platform.disabled || has(decisions.facts().disabled, platform.name))) {
      const std::string reason =
          fmt::format("{} is disabled: {}", platform.name,
                      platform.disabled.value_or("CI_DRIVER_DISABLE lists it"));
      if (decisions.runs(i) && is_started_by_tag(*cell.job, decisions.facts())) {
        decisions.plan().blockers.push_back(fmt::format("{} cannot run; {}", cell.id, reason));
      }
      decisions.exclude(i, {Untested::disabled, reason});
    }
  }
}

void exclude_dependants(Decisions& decisions) {
  const std::vector<matrix::Cell>& cells = decisions.matrix().cells;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto need = first_excluded_need(decisions, i);
    if (!need || decisions.exclusion(i) || decisions.is_stored(i)) {
      continue;
    }
    Exclusion exclusion = *decisions.exclusion(*need);
    exclusion.reason = fmt::format("it needs {}: {}", cells[*need].id, exclusion.reason);
    if (decisions.runs(i) && exclusion.cause == Untested::disabled) {
      decisions.plan().blockers.push_back(
          fmt::format("{} cannot run; {}", cells[i].id, exclusion.reason));
    }
    decisions.exclude(i, exclusion);
  }
}

void add_merge_blockers(Decisions& decisions) {
  if (decisions.matrix().block_merge) {
    block_merge_as_told(decisions);
  } else if (decisions.facts().pull_request) {
    block_merge_while_reasons_may_lapse(decisions);
  }
}

}  // namespace ci_driver::plan
