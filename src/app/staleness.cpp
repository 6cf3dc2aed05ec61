#include "staleness.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/leftovers.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/matrix/overrides.hpp"
#include "ci_driver/matrix/resolve.hpp"

namespace ci_driver::app {
namespace {

/// What was written before that may be the stages' doing.
std::optional<double> end_of_last(const std::vector<results::ResultFolder>& all) {
  std::optional<double> end;
  for (const results::ResultFolder& stored : all) {
    end = std::max(end.value_or(0), stored.result.started + stored.result.seconds);
  }
  return end;
}

/// An edit may be one that the user does not think of as such, like an editor's backup.
void name_edits(const StringMap& file_by_cell, const Strings& outdated) {
  Strings files;
  for (const auto& [cell, file] : file_by_cell) {
    if (has(outdated, cell)) {
      add_unique(files, file);
    }
  }
  if (!files.empty()) {
    log::info("among the files written since the last run: {}", printable(join_some(files, 3)));
  }
}

Strings outdated_cells(const Checkout& checkout, const matrix::Matrix& matrix,
                       const report::GateInputs& gate_inputs) {
  const plan::Plan& plan = gate_inputs.plan;
  const auto& matrix_file = checkout.matrix_file;
  const facts::Writes writes(matrix, plan.tier, checkout.workspace, matrix_file);
  const auto end = end_of_last(gate_inputs.results);
  if (!plan.cells.front().fingerprint) {
    return end ? writes.cells_edited(*end) : Strings();
  }
  Strings outdated =
      facts::Leftovers(matrix, plan, checkout.workspace, matrix_file).outdated_cells();
  if (end && !outdated.empty()) {
    try {
      name_edits(writes.edited_inputs(*end), outdated);
    } catch (const InfraError& error) {
      log::debug("the edited files cannot be named: {}", error.what());
    }
  }
  return outdated;
}

}  // namespace

void find_edits(const Checkout& checkout, report::GateInputs& gate_inputs) {
  const plan::Plan& plan = gate_inputs.plan;
  if (plan.cells.empty()) {
    return;
  }
  matrix::Matrix matrix = checkout.matrix;
  for (const auto& [name, source] : plan.wheel_overrides) {
    if (find_named(matrix.wheels, name)) {
      override_wheels(matrix, name, source);
    }
  }
  gate_inputs.outdated = outdated_cells(checkout, matrix, gate_inputs);
  Strings passed_over;
  for (const matrix::Cell& cell : matrix.cells) {
    const plan::PlannedCell* planned = plan.find(cell.id);
    const bool was_spared = planned && planned->action == plan::Action::skip && !planned->untested;
    if (!cell.job->is_cache() && has(cell.job->when, plan.tier) &&
        has_work(matrix, cell, plan.eval_context()) &&
        (!planned || (was_spared && has(gate_inputs.outdated, cell.id)))) {
      passed_over.push_back(cell.id);
    }
  }
  if (!passed_over.empty()) {
    gate_inputs.problems.push_back(fmt::format(
        "since the last run, files have changed for {}, which it left out; run `ci-driver run`",
        join_some(passed_over, 4)));
  }
  std::erase_if(gate_inputs.outdated, [&](const std::string& id) {
    const plan::PlannedCell* planned = plan.find(id);
    return (!planned || planned->action == plan::Action::skip) &&
           std::ranges::none_of(gate_inputs.results, [&](const results::ResultFolder& stored) {
             return stored.result.cell == id;
           });
  });
}

}  // namespace ci_driver::app
