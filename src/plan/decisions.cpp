#include "decisions.hpp"

#include "ci_driver/matrix/has_work.hpp"

namespace ci_driver::plan {

Decisions::Decisions(const matrix::Matrix& matrix, const Facts& facts,
                     const AffectedCells& affected, Plan plan)
    : m_matrix(matrix),
      m_facts(facts),
      m_affected(affected),
      m_plan(std::move(plan)),
      m_exclusions(matrix.cells.size()) {
  const matrix::EvalContext eval_context = m_plan.eval_context();
  for (const matrix::Cell& cell : matrix.cells) {
    m_is_idle.push_back(!has_work(matrix, cell, eval_context));
  }
}

bool Decisions::is_stored(std::size_t cell) const {
  const PlannedCell& planned = m_plan.cells[cell];
  if (planned.kind != Kind::cache) {
    return false;
  }
  return planned.fingerprint ? planned.cache.is_stored
                             : m_facts.warm_caches && !m_affected.alters_inputs(cell);
}

void Decisions::set(std::size_t cell, Action action, std::string reason,
                    std::optional<Untested> untested) {
  m_plan.cells[cell].action = action;
  m_plan.cells[cell].reason = std::move(reason);
  m_plan.cells[cell].untested = untested;
}

void Decisions::add(std::size_t cell, const std::string& reason) {
  if (is_idle(cell)) {
    // If an edit of the pull request would make it run, it is as if a rule had removed it.
    if (has_work_if_unedited(m_matrix, m_matrix.cells[cell], m_plan.eval_context())) {
      m_plan.cells[cell].untested = Untested::rules;
      m_exclusions[cell] = {Untested::rules, m_plan.cells[cell].reason, true};
    }
    return;
  }
  m_exclusions[cell].reset();
  if (!runs(cell)) {
    set(cell, Action::run, reason);
  }
}

void Decisions::exclude(std::size_t cell, const Exclusion& exclusion) {
  // One lasting reason is enough to keep it out.
  const bool is_lasting = m_exclusions[cell] && !m_exclusions[cell]->may_lapse;
  m_exclusions[cell] = {exclusion.cause, exclusion.reason, exclusion.may_lapse && !is_lasting};
  if (runs(cell)) {
    set(cell, Action::skip, exclusion.reason, exclusion.cause);
  }
}

void Decisions::reuse_cache(std::size_t cell) {
  set(cell, Action::reuse, "a build with this key is stored");
}

}  // namespace ci_driver::plan
