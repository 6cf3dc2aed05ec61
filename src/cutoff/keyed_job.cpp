#include "ci_driver/cutoff/keyed_job.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::cutoff {
namespace {

Strings names_of_steps(const matrix::Matrix& matrix, const matrix::Cell& cell,
                       const matrix::EvalContext& eval_context) {
  const expr::Context context = full_context(matrix, cell, eval_context);
  Strings names;
  for (const matrix::Step& step : steps_of(matrix, cell)) {
    names.push_back(join(step.names(context), " / "));
  }
  return names;
}

}  // namespace

KeyedJob::KeyedJob(const matrix::Matrix& matrix, const matrix::Cell& cell,
                   const matrix::EvalContext& eval_context, CellInputs inputs)
    : m_inputs(std::move(inputs)),
      m_step_names(names_of_steps(matrix, cell, eval_context)),
      m_shards(cell.shards()),
      m_has_later_steps(first_step_after_a_pass(*cell.job) != nullptr),
      m_all_inputs({{"all", m_inputs.digest()}}) {
  const Strings ids = results::stage_ids(m_step_names);
  const std::vector<matrix::Step> steps = steps_of(matrix, cell);
  const expr::Context context = full_context(matrix, cell, eval_context);
  expr::Context of_any_shard = context;
  of_any_shard.unknown.emplace_back("shard");
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const expr::Truth applies = steps[i].truth(of_any_shard);
    const bool is_known = applies == expr::Truth::yes && !steps[i].has_late_tests();
    auto reuse = is_known ? steps[i].test_reuse(context) : std::nullopt;
    if (reuse) {
      m_stages.push_back({i, ids[i], KeyedStage(steps[i], context, std::move(*reuse), m_inputs)});
    } else if (applies != expr::Truth::no && !steps[i].prepares() && !m_other_work) {
      m_other_work = m_step_names[i];
    }
  }
}

KeyedJob::Stage* KeyedJob::stage_at(std::size_t position) {
  const auto found = std::ranges::find(m_stages, position, &Stage::position);
  return found == m_stages.end() ? nullptr : &*found;
}

std::vector<std::size_t> shards_of(const matrix::Matrix& matrix, std::size_t cell) {
  const std::vector<matrix::Cell>& cells = matrix.cells;
  const CellId job = cells[cell].cell_id().unsharded();
  std::vector<std::size_t> shards;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].job == cells[cell].job && cells[i].cell_id().unsharded() == job) {
      shards.push_back(i);
    }
  }
  return shards;
}

Strings step_ids(const matrix::Matrix& matrix, const matrix::Cell& cell,
                 const matrix::EvalContext& eval_context) {
  return results::stage_ids(names_of_steps(matrix, cell, eval_context));
}

}  // namespace ci_driver::cutoff
