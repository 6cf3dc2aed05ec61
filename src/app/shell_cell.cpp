#include <algorithm>
#include <optional>

#include "ci_driver/app/shell.hpp"
#include "ci_driver/gpu/inventory.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/results/result.hpp"
#include "ci_driver/run/schedule.hpp"

namespace ci_driver::app {
namespace {

/// Keeps the cells that `is_better` accepts, unless it accepts none or there is no choice.
void prefer(std::vector<std::size_t>& cells, const matrix::Matrix& matrix, const auto& is_better) {
  const auto is_worse = [&](std::size_t cell) { return !is_better(matrix.cells[cell]); };
  if (cells.size() > 1 && !std::ranges::all_of(cells, is_worse)) {
    std::erase_if(cells, is_worse);
  }
}

void prefer_those_that_fit(std::vector<std::size_t>& cells, const Project& project,
                           const gpu::Host& host) {
  std::optional<gpu::Inventory> inventory;
  prefer(cells, project.matrix, [&](const matrix::Cell& cell) {
    if (cell.uses_gpu() && !inventory) {
      inventory = gpu::probe(host);
    }
    return !run::why_unfit(cell.platform(), project.context().arch,
                           cell.uses_gpu() ? &*inventory : nullptr);
  });
}

bool are_shards_of_one(const std::vector<std::size_t>& cells, const matrix::Matrix& matrix) {
  const auto whole = [&](std::size_t cell) { return matrix.cells[cell].cell_id().unsharded(); };
  return std::ranges::all_of(cells,
                             [&](std::size_t cell) { return whole(cell) == whole(cells.front()); });
}

std::size_t shard_to_enter(std::vector<std::size_t> shards, const matrix::Matrix& matrix,
                           const fs::path& results_folder) {
  Strings damaged;
  Strings ran;
  Strings failed;
  for (const auto& [result, folder] : results::load_results(results_folder, damaged)) {
    ran.push_back(result.cell);
    if (result.status == results::Status::failed) {
      failed.push_back(result.cell);
    }
  }
  prefer(shards, matrix, [&](const matrix::Cell& shard) { return has(failed, shard.id); });
  prefer(shards, matrix, [&](const matrix::Cell& shard) { return has(ran, shard.id); });
  return shards.front();
}

}  // namespace

const matrix::Cell& cell_to_enter(const Project& project, const plan::Plan& plan,
                                  const RunRequest& request, const std::string& selector) {
  const matrix::Matrix& matrix = project.matrix;
  std::vector<std::size_t> cells = cells_named(matrix, selector);
  prefer(cells, matrix, [&](const matrix::Cell& cell) {
    return !cell.job->is_workflow_call() && has_work(matrix, cell, plan.eval_context());
  });
  if (!request.no_gpu_check) {
    prefer_those_that_fit(cells, project, request.gpu_allocator.host);
  }
  if (cells.size() > 1 && are_shards_of_one(cells, matrix)) {
    return matrix.cells[shard_to_enter(cells, matrix, request.results)];
  }
  const matrix::Cell& cell = matrix.cells[only_cell(matrix, cells, selector, "shell")];
  if (!cell.job->is_workflow_call() && !has_work(matrix, cell, plan.eval_context())) {
    throw UserError("none of the stages of {} applies; --event-name chooses another tier", cell.id);
  }
  return cell;
}

}  // namespace ci_driver::app
