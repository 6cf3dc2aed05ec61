#include "ci_driver/app/refine_step.hpp"

#include <algorithm>
#include <exception>
#include <set>
#include <string>

#include "ci_driver/base/log.hpp"
#include "ci_driver/cutoff/cell_key.hpp"
#include "ci_driver/cutoff/deal.hpp"
#include "ci_driver/github/artifacts.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/run/schedule.hpp"
#include "reporting.hpp"

namespace ci_driver::app {
namespace {

/// A job's id names that job alone, even where `gpu` is both its platform and a selector.
std::vector<std::size_t> cells_of_job_or_selector(const matrix::Matrix& matrix,
                                                  const std::string& selector) {
  std::vector<std::size_t> cells;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    if (matrix.cells[i].job->id() == selector) {
      cells.push_back(i);
    }
  }
  return cells.empty() ? cells_named(matrix, selector) : cells;
}

/// The cells that ran in an earlier attempt of this workflow run, without their shards' numbers.
/// No search for records looks at its own run, so it would miss a failure of theirs.
std::set<CellId> cells_attempted(const Project& project) {
  const RunContext& context = project.context();
  if (!context.is_workflow_step || context.attempt <= 1) {
    return {};
  }
  std::set<std::string> slugs;
  for (const auto& artifact : artifacts_of_run(require_rest(project.services), context.run_id)) {
    if (const auto name = parse_result_artifact(project.matrix, artifact.name)) {
      slugs.insert(name->slug);
    }
  }
  std::set<CellId> attempted;
  for (const matrix::Cell& cell : project.matrix.cells) {
    if (slugs.contains(slug(cell.id))) {
      attempted.insert(cell.cell_id().unsharded());
    }
  }
  return attempted;
}

plan::Plan refine_unattempted(const Project& project, const plan::Plan& plan,
                              RefineRequest request) {
  const std::set<CellId> attempted = cells_attempted(project);
  std::erase_if(request.cells, [&](std::size_t index) {
    const plan::PlannedCell& cell = plan.cells[index];
    const bool has_run = attempted.contains(cell.cell_id().unsharded());
    if (has_run) {
      log::info("{} is left to run, as it ran in an earlier attempt", cell.id);
    }
    return has_run || !cell.may_cut_off;
  });
  return request.cells.empty() ? plan : refine_plan(project, plan, request);
}

void remove_decisions(const plan::Plan& plan, const RefineRequest& request) {
  for (const std::size_t cell : request.cells) {
    remove_tree(request.out / slug(plan.cells[cell].id));
  }
}

}  // namespace

std::vector<std::size_t> cells_to_refine(const matrix::Matrix& matrix, const plan::Plan& plan,
                                         const Strings& selectors) {
  run::require_same_matrix(matrix, plan);
  std::set<std::size_t> named;
  for (const std::string& selector : selectors) {
    const std::vector<std::size_t> found = cells_of_job_or_selector(matrix, selector);
    named.insert(found.begin(), found.end());
  }
  std::vector<std::size_t> cells;
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    const plan::PlannedCell& cell = plan.cells[i];
    if (cell.action == plan::Action::run && cell.kind == plan::Kind::stages && !plan.repeats &&
        (selectors.empty() ? cutoff::has_second_key(matrix, matrix.cells[i]) : named.contains(i))) {
      cells.push_back(i);
    }
  }
  return cells;
}

RefineOutcome refine_cells(const Project& project, const plan::Plan& plan,
                           const RefineRequest& request) {
  if (fs::weakly_canonical(request.out / "") == fs::weakly_canonical(request.results / "")) {
    throw UserError("--out would replace results in {}; give it a folder of its own",
                    request.results.string());
  }
  RefineOutcome outcome{plan};
  remove_decisions(plan, request);
  try {
    outcome.plan = refine_unattempted(project, plan, request);
  } catch (const std::exception& error) {
    outcome.warnings.push_back(fmt::format("no cell is cut off: {}", error.what()));
    remove_decisions(plan, request);
  }
  for (const std::size_t cell : request.cells) {
    if (outcome.plan.cells[cell].action == plan::Action::reuse) {
      continue;
    }
    outcome.left.push_back(cell);
    if (fs::exists(request.out / slug(plan.cells[cell].id) / cutoff::k_deal_file)) {
      outcome.dealt.push_back(cell);
    }
  }
  return outcome;
}

}  // namespace ci_driver::app
