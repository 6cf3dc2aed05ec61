#include <algorithm>
#include <utility>

#include "ci_driver/app/known_tests.hpp"
#include "ci_driver/app/shell.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {
namespace {

bool are_shards_of_one(const std::vector<std::size_t>& cells, const matrix::Matrix& matrix) {
  const auto whole = [&](std::size_t cell) { return matrix.cells[cell].cell_id().unsharded(); };
  return std::ranges::all_of(cells,
                             [&](std::size_t cell) { return whole(cell) == whole(cells.front()); });
}

/// The first shard that failed last time, or else the first that has run, or else the first.
std::size_t shard_to_enter(const std::vector<std::size_t>& shards, const Project& project,
                           const RunRequest& request) {
  const LastRuns last_runs(project, request.results, request.failed_in);
  return std::ranges::max(shards, {}, [&](std::size_t shard) {
    const auto last_run = last_runs.of(project.matrix.cells[shard]);
    return std::pair(last_run && last_run->has_failures(), last_run.has_value());
  });
}

}  // namespace

const matrix::Cell& cell_to_enter(const Project& project, const plan::Plan& plan,
                                  const RunRequest& request, const std::string& selector) {
  const matrix::Matrix& matrix = project.matrix;
  std::vector<std::size_t> cells = cells_named(matrix, selector);
  prefer(cells, [&](std::size_t position) {
    const matrix::Cell& cell = matrix.cells[position];
    return !cell.job->is_workflow_call() && has_work(matrix, cell, plan.eval_context());
  });
  if (cells.size() > 1 && !request.no_gpu_check) {
    const auto why_unfit = run::make_fit_check(request.gpu_allocator.host, project.context().arch);
    prefer(cells, [&](std::size_t cell) { return !why_unfit(matrix.cells[cell]); });
  }
  if (cells.size() > 1 && are_shards_of_one(cells, matrix)) {
    return matrix.cells[shard_to_enter(cells, project, request)];
  }
  const matrix::Cell& cell = matrix.cells[only_cell(matrix, cells, selector, "shell")];
  if (!cell.job->is_workflow_call() && !has_work(matrix, cell, plan.eval_context())) {
    throw UserError("none of the stages of {} applies; --event-name chooses another tier", cell.id);
  }
  return cell;
}

}  // namespace ci_driver::app
