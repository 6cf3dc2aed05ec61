#include "ci_driver/app/plan.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/planning.hpp"
#include "ci_driver/generate/drift.hpp"
#include "ci_driver/generate/workflow_digest.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "plan_sources.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_largest_plan = 256 * k_mebibyte;
constexpr std::size_t k_largest_workflow = 4 * k_mebibyte;

/// Whether the user chose "Re-run all jobs". A wait for approval also raises the attempt, to 2.
bool is_rerun(const Project& project) {
  const RunContext& context = project.context();
  if (context.attempt == 2 && project.services.rest) {
    try {
      return !project.services.rest->waited_for_approval(context.run_id);
    } catch (const InfraError& error) {
      log::debug("this counts as a re-run: {}", error.what());
    }
  }
  return context.attempt > 1;
}

}  // namespace

facts::Sources plan_sources(const Project& project, const PlanRequest& request) {
  const Environment& environment = project.environment;
  return {.workspace = project.workspace,
          .matrix_file = project.matrix_file,
          .context = project.context(),
          .event = project.event,
          .base = request.base,
          .changed_files = request.changed_files,
          .commit = environment.github.commit,
          .ref = environment.github.ref,
          .base_branch = environment.github.base_branch,
          .rest = project.services.rest,
          .may_reuse = request.may_reuse && request.selection.empty() && !is_rerun(project),
          .may_repeat = environment.gate_can_repeat,
          .disabled = environment.disabled_platforms,
          .is_change_unknown = request.is_change_unknown};
}

PlanToRun plan_run(const Project& project, const PlanRequest& request, bool is_partial) {
  facts::Sources sources = plan_sources(project, request);
  sources.keeps_listings = !is_partial;
  facts::Planning planning = facts::plan_with_stores(project.matrix, sources, project.services,
                                                     project.past.passes, request.selection);
  return {std::move(planning.plan),
          std::make_shared<facts::Snapshot>(std::move(planning.snapshot))};
}

plan::Plan plan_keys(const Project& project) {
  const facts::Sources sources{.workspace = project.workspace,
                               .matrix_file = project.matrix_file,
                               .context = project.context(),
                               .changed_files = ""};
  return facts::plan_for_keys(project.matrix, sources, project.services);
}

plan::Plan read_plan(const fs::path& file) {
  return plan::plan_from_json(read_input(file, "the plan", k_largest_plan),
                              "the plan " + file.string());
}

std::vector<std::size_t> select_cells(const matrix::Matrix& matrix, const Strings& selectors,
                                      const std::optional<std::string>& platform) {
  std::vector<std::size_t> cells;
  for (const std::string& selector : selectors) {
    std::vector<std::size_t> found = matrix::select(matrix, selector);
    std::erase_if(found, [&](std::size_t cell) {
      return matrix.cells[cell].job->is_workflow_call() ||
             (platform && matrix.cells[cell].platform().name != *platform);
    });
    if (found.empty()) {
      throw UserError("'{}' selects no cell{}; {}", selector, platform ? " on " + *platform : "",
                      suggest_selector(matrix, selector));
    }
    for (const std::size_t cell : found) {
      add_unique(cells, cell);
    }
  }
  return cells;
}

bool are_workflows_stale(const Checkout& checkout, const plan::Plan& plan) {
  // An overridden wheel set drops needs that the workflows rightly still have.
  if (!plan.wheel_overrides.empty()) {
    return false;
  }
  const std::string name = workflow_file(checkout.matrix);
  const auto bytes =
      try_read_file(checkout.workspace / ".github/workflows" / name, k_largest_workflow);
  const generate::File file{name, decode_text(bytes.value_or(""))};
  const auto source = generate::source_of(file);
  return source && source == checkout.matrix_file &&
         !generate::is_compatible(file, checkout.matrix);
}

}  // namespace ci_driver::app
