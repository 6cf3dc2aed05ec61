#include <fmt/core.h>

#include "ci_driver/plan/reuse.hpp"
#include "planning_steps.hpp"

namespace ci_driver::plan {
namespace {

/// What a cell's dependants require of it, from the least to the most.
enum class Requirement { pass, output_files, fresh_run };

Requirement required_of(const matrix::Cell& need, const matrix::Cell& dependant) {
  // A called workflow takes what it needs from this run's artifacts, in ways of its own.
  // And GitHub has a job's values and result only from the run in which it ran.
  if (dependant.job->is_workflow_call() || dependant.reads_in_steps(need)) {
    return Requirement::fresh_run;
  }
  return need.has_outputs() ? Requirement::output_files : Requirement::pass;
}

bool meets(const CachedPass& pass, Requirement required) {
  return required == Requirement::pass ||
         (required == Requirement::output_files && pass.has_outputs);
}

/// Reuses the cell's earlier pass if it may, and says whether it did. `renewed_need` is a need
/// whose outputs may differ from those that the pass was given.
bool try_reuse(Decisions& decisions, std::size_t index, Requirement required,
               std::optional<std::size_t> renewed_need) {
  const Facts& facts = decisions.facts();
  const std::vector<matrix::Cell>& cells = decisions.matrix().cells;
  PlannedCell& planned = decisions.plan().cells[index];
  const auto found = facts.cached_passes.find(planned.id);
  if (found == facts.cached_passes.end() || !planned.is_recordable ||
      !cells[index].job->reuses_on(facts.tier) || !meets(found->second, required)) {
    return false;
  }
  const auto is_left_out = [&](std::size_t need) {
    return decisions.exclusion(need) && !decisions.is_idle(need);
  };
  if (!cells[index].job->needs_passes() && std::ranges::any_of(cells[index].needs(), is_left_out)) {
    return false;  // It passed after that need did, and would now do without.
  }
  const CachedPass& pass = found->second;
  if (renewed_need) {
    planned.has_pass_on_other_outputs = true;
    planned.reason +=
        fmt::format("; it passed before, but {} may now {}", cells[*renewed_need].id,
                    cells[index].job->needs_passes() ? "have other outputs" : "end otherwise");
    return false;
  }
  planned.cached_pass = pass;
  decisions.set(index, Action::reuse,
                pass.run == 0
                    ? "it has passed before, with this fingerprint"
                    : fmt::format("it passed in run {}, with this fingerprint", pass.run));
  return true;
}

/// A job with `if-needs` can do without a need that is left out. One that handles a failure has no
/// reason to start a job at all, unless the user selected it.
bool brings_in(Decisions& decisions, std::size_t cell, std::size_t need) {
  const std::vector<matrix::Cell>& cells = decisions.matrix().cells;
  const matrix::Job& job = *cells[cell].job;
  if (job.needs_passes()) {
    return true;
  }
  return !decisions.exclusion(need) && (!job.handles_failure() || cells[need].job->is_cache() ||
                                        has(decisions.facts().selection, cell));
}

/// Skips the handlers that follow no job that is `running`.
void skip_idle_handlers(Decisions& decisions, const std::vector<bool>& running) {
  const std::vector<matrix::Cell>& cells = decisions.matrix().cells;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].job->handles_failure() || has(decisions.facts().selection, i)) {
      continue;
    }
    const bool may_be_called = std::ranges::any_of(
        cells[i].followed(), [&](std::size_t other) -> bool { return running[other]; });
    if (decisions.runs(i) && !may_be_called) {
      decisions.set(i, Action::skip, "it follows only a failure, and none of its needs runs");
    }
  }
}

/// Takes dependants first, so that a reused cell brings in none of its needs.
void add_needs_and_reuse(Decisions& decisions,
                         const std::vector<std::optional<std::size_t>>& renewed_needs) {
  const std::vector<matrix::Cell>& cells = decisions.matrix().cells;
  std::vector<Requirement> required(cells.size(), Requirement::pass);
  for (std::size_t i = cells.size(); i-- > 0;) {
    if (!decisions.runs(i) || try_reuse(decisions, i, required[i], renewed_needs[i])) {
      continue;
    }
    decisions.plan().cells[i].may_cut_off &= required[i] != Requirement::fresh_run;
    for (const std::size_t need : cells[i].needs()) {
      if (decisions.is_stored(need)) {
        decisions.reuse_cache(need);
      } else if (brings_in(decisions, i, need)) {
        decisions.add(need, "needed by " + cells[i].id);
      }
      required[need] = std::max(required[need], required_of(cells[need], cells[i]));
    }
  }
}

}  // namespace

// A need that runs voids its dependants' passes and calls for its handlers, and a dependant that
// runs may make a need run. So this starts again until no further cell turns out to run.
void settle_needs_and_reuse(Decisions& decisions) {
  Plan& plan = decisions.plan();
  const auto& passes = decisions.facts().cached_passes;
  const bool may_start_again =
      !passes.empty() ||
      std::ranges::any_of(decisions.matrix().jobs, &matrix::Job::handles_failure);
  const std::vector<PlannedCell> before = may_start_again ? plan.cells : std::vector<PlannedCell>();
  std::vector<bool> running(decisions.size());
  while (true) {
    skip_idle_handlers(decisions, running);
    add_needs_and_reuse(
        decisions, find_renewed_needs(decisions.matrix(), plan.eval_context(), passes, running));
    const std::vector<bool> assumed = running;
    for (std::size_t i = 0; i < decisions.size(); ++i) {
      running[i] = running[i] || decisions.runs(i);
    }
    if (!may_start_again || running == assumed) {
      return;
    }
    plan.cells = before;
  }
}

}  // namespace ci_driver::plan
