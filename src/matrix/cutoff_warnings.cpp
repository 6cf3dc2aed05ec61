#include <fmt/core.h>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/step.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// Whether the step may run, with no failure before it, in a tier in which the cell is reused.
bool runs_where_reused(const Matrix& matrix, const Cell& cell, const Step& step) {
  return std::ranges::any_of(k_all_tiers, [&](Tier tier) {
    return cell.job->reuses_on(tier) &&
           step.applies(full_context(matrix, cell, for_any_change(tier, names_of(matrix.areas))));
  });
}

/// The innermost stage of the step's chain that the user wrote.
const Stage& users_stage(const Step& step) {
  return *std::ranges::find_if(step.frames(), [](const Step::Frame& frame) {
            return !frame.recipe || frame.recipe->is_built_in;
          })->stage;
}

void warn_of_step(const Matrix& matrix, const Cell& cell, const Step& step,
                  Diagnostics& diagnostics) {
  const std::string& job = cell.job->name;
  const Stage& stage = users_stage(step);
  if (const ReuseTests* reuse = step.narrowed_by()) {
    if (step.has_late_tests()) {
      diagnostics.warning(
          reuse->span, "this stage runs all its tests, as they depend on an output or an outcome",
          "tests are chosen before the cell runs; compute that in the same stage");
    } else if (!reuse->keys && !step.fans_out() && !reuse->covers.empty()) {
      diagnostics.warning(
          reuse->covers.front().span,
          "with no 'keys' and no 'each', every test depends on all that 'covers' matches",
          "name a keys file that says which test reads which file");
    }
  } else if (!step.prepares()) {
    const Strings names = step.names(full_context(matrix, cell, {}));
    diagnostics.warning(
        stage.span,
        fmt::format("stage '{}' makes '{}' take a runner even when no test is left",
                    join(names, "/"), job),
        "give it 'prepares: true' if it only sets up for later stages, or move it to another job");
  }
}

}  // namespace

void warn_of_obstacles_to_cutoff(const Matrix& matrix, Diagnostics& diagnostics) {
  for (const Cell& cell : matrix.cells) {
    if (!cell.reuses_tests) {
      continue;
    }
    if (cell.settings.allow_failure) {
      diagnostics.warning(cell.job->span, fmt::format("'{}' reuses no tests", cell.job->name),
                          "a cell with 'allow-failure' records no pass");
    }
    if (!cell.needs_in_steps.empty()) {
      diagnostics.warning(cell.job->span, fmt::format("'{}' reuses no tests", cell.job->name),
                          "a cell whose 'setup' or 'after' reads a need records no pass");
    }
    if (const yaml::Node* after = first_step_after_a_pass(*cell.job)) {
      diagnostics.warning(
          after->span,
          fmt::format("'after' makes '{}' take a runner even when no test is left", cell.job->name),
          "give the step 'if: failure()', or move it to a job that needs this one");
    }
    for (const Step& step : steps_of(matrix, cell)) {
      if (runs_where_reused(matrix, cell, step)) {
        warn_of_step(matrix, cell, step, diagnostics);
      }
    }
  }
}

}  // namespace ci_driver::matrix
