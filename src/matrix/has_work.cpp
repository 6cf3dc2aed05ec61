#include "ci_driver/matrix/has_work.hpp"

#include <map>

#include <fmt/core.h>

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {
namespace {

using expr::Truth;

/// Finds the cells that a job's `if` keeps out. As on GitHub, that keeps out their dependants too.
class JobConditions {
public:
  JobConditions(const Matrix& matrix, const EvalContext& eval_context)
      : m_matrix(matrix), m_eval_context(eval_context) {}

  std::optional<std::string> why_off(const Cell& cell) {
    if (is_condition_false(m_matrix, cell, m_eval_context)) {
      return "its 'if' is false";
    }
    if (!cell.job->needs_passes()) {
      return std::nullopt;
    }
    // A need such as `test@*` stands for those of its cells that are on.
    std::map<std::string, bool> is_job_on;
    for (const std::size_t need : cell.needs()) {
      bool& is_on = is_job_on[m_matrix.cells[need].job->name];
      is_on = is_on || !is_off(need);
    }
    for (const auto& [job, is_on] : is_job_on) {
      if (!is_on) {
        return fmt::format("it needs {}, which an 'if' leaves out", job);
      }
    }
    return std::nullopt;
  }

private:
  bool is_off(std::size_t cell) {
    if (!m_is_off.contains(cell)) {
      m_is_off[cell] = why_off(m_matrix.cells[cell]).has_value();
    }
    return m_is_off[cell];
  }

  const Matrix& m_matrix;
  const EvalContext& m_eval_context;
  std::map<std::size_t, bool> m_is_off;
};

bool has_step_to_run(const Matrix& matrix, const Cell& cell, const expr::Context& context) {
  return cell.job->is_workflow_call() ||
         std::ranges::any_of(steps_of(matrix, cell),
                             [&](const Step& step) { return step.applies(context); });
}

}  // namespace

bool is_condition_false(const Matrix& matrix, const Cell& cell, const EvalContext& eval_context) {
  const std::optional<LocatedTemplate>& condition = cell.job->condition;
  return condition &&
         truth_of(*condition, context_of_condition(matrix, cell, eval_context)) == Truth::no;
}

std::optional<std::string> why_switched_off(const Matrix& matrix, const Cell& cell,
                                            const EvalContext& eval_context) {
  const bool has_conditions =
      std::ranges::any_of(matrix.jobs, [](const auto& job) { return job->condition.has_value(); });
  return has_conditions ? JobConditions(matrix, eval_context).why_off(cell) : std::nullopt;
}

bool has_work(const Matrix& matrix, const Cell& cell, const EvalContext& eval_context) {
  return !why_switched_off(matrix, cell, eval_context) &&
         has_step_to_run(matrix, cell, full_context(matrix, cell, eval_context));
}

bool has_work_in(const Matrix& matrix, const Cell& cell, const expr::Context& context) {
  const std::optional<LocatedTemplate>& condition = cell.job->condition;
  return (!condition || truth_of(*condition, context) != Truth::no) &&
         has_step_to_run(matrix, cell, context);
}

std::string why_idle(const Matrix& matrix, const Cell& cell, const EvalContext& eval_context) {
  return why_switched_off(matrix, cell, eval_context).value_or("none of its stages applies");
}

bool ever_has_work(const Matrix& matrix, const Cell& cell) {
  return std::ranges::any_of(k_all_tiers, [&](Tier tier) {
    return has_work(matrix, cell, for_any_change(tier, names_of(matrix.areas)));
  });
}

bool has_work_if_unedited(const Matrix& matrix, const Cell& cell, EvalContext eval_context) {
  if (!matrix.trigger || !matrix.reads.has_editable() || cell.job->handles_failure()) {
    return false;
  }
  const Trigger unedited = matrix.trigger->unedited();
  eval_context.trigger = &unedited;
  return has_work(matrix, cell, eval_context);
}

bool spares_step_for_draft(const Matrix& matrix, const Cell& cell, EvalContext eval_context) {
  if (!matrix.trigger || !cell.reads().has_editable() || cell.job->handles_failure()) {
    return false;
  }
  const expr::Context now = full_context(matrix, cell, eval_context);
  const Trigger ready = matrix.trigger->ready_for_review();
  eval_context.trigger = &ready;
  const expr::Context then = full_context(matrix, cell, eval_context);
  return std::ranges::any_of(steps_of(matrix, cell), [&](const Step& step) {
    return step.applies(then) && !step.applies(now);
  });
}

}  // namespace ci_driver::matrix
