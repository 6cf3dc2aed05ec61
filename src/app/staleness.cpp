#include "staleness.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/leftovers.hpp"
#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/overrides.hpp"

namespace ci_driver::app {
namespace {

/// When the last cell ended. A file that was written before then may be a stage's doing.
std::optional<double> end_of_last(const std::vector<results::ResultFolder>& all) {
  std::optional<double> end;
  for (const results::ResultFolder& stored : all) {
    end = std::max(end.value_or(0), stored.result.started + stored.result.seconds);
  }
  return end;
}

/// Logs some of the edited files, since the user may not think of one, like an editor's backup.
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

/// The plan's fingerprint does not cover what a cell opened for the first time.
bool has_opened_an_edit(const Checkout& checkout, const matrix::Matrix& matrix,
                        const plan::Plan& plan, const facts::Leftovers& leftovers,
                        const results::Result& result) {
  const matrix::Cell* cell = matrix.find_cell(result.cell);
  const plan::PlannedCell* planned = plan.find(result.cell);
  const std::optional<results::Observation>& seen = result.observation;
  if (!cell || !planned || result.fingerprint != planned->fingerprint || !seen ||
      seen->digest.empty()) {
    return false;
  }
  return seen->digest !=
         facts::digest_of_opened(leftovers.bare_snapshot(), matrix,
                                 static_cast<std::size_t>(cell - matrix.cells.data()), seen->opened,
                                 plan.tier, checkout.matrix_file);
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
  facts::CurrentFingerprints fingerprints(matrix, plan, checkout.workspace, matrix_file);
  const facts::Snapshot now = facts::take_snapshot(
      matrix, plan.tier, {.workspace = checkout.workspace, .matrix_file = matrix_file});
  const facts::Leftovers leftovers(plan, now, fingerprints);
  Strings outdated = leftovers.outdated_cells();
  for (const auto& [result, folder] : gate_inputs.results) {
    if (now.checkout && has_opened_an_edit(checkout, matrix, plan, leftovers, result)) {
      add_unique(outdated, result.cell);
    }
  }
  if (end && !outdated.empty()) {
    try {
      name_edits(writes.edited_inputs(*end), outdated);
    } catch (const InfraError& error) {
      log::debug("the edited files cannot be named: {}", error.what());
    }
  }
  return outdated;
}

/// The matrix with the plan's trigger and learnt inputs, and with its wheel overrides as far as it
/// still has those wheel sets.
matrix::Matrix as_planned(matrix::Matrix matrix, const plan::Plan& plan) {
  matrix.learnt = plan.learnt;
  matrix.trigger = plan.trigger;
  for (const auto& [name, source] : plan.wheel_overrides) {
    if (find_named(matrix.wheels, name)) {
      override_wheels(matrix, name, source);
    }
  }
  return matrix;
}

/// The cells that the plan left out, and that are new or whose files have changed since.
Strings cells_now_due(const matrix::Matrix& matrix, const plan::Plan& plan,
                      const Strings& outdated) {
  Strings due;
  for (const matrix::Cell& cell : matrix.cells) {
    const plan::PlannedCell* planned = plan.find(cell.id);
    const bool was_spared = planned && planned->action == plan::Action::skip && !planned->untested;
    if (!cell.job->is_cache() && matrix.is_due(*cell.job, plan.tier) &&
        !cell.job->handles_failure() && has_work(matrix, cell, plan.eval_context()) &&
        (!planned || (was_spared && has(outdated, cell.id)))) {
      due.push_back(cell.id);
    }
  }
  return due;
}

/// Whether the plan runs or reuses the cell, or an earlier call left a result for it.
bool is_judged(const report::GateInputs& gate_inputs, const std::string& id) {
  const plan::PlannedCell* planned = gate_inputs.plan.find(id);
  return (planned && planned->action != plan::Action::skip) ||
         std::ranges::any_of(gate_inputs.results, [&](const results::ResultFolder& stored) {
           return stored.result.cell == id;
         });
}

}  // namespace

void find_edits(const Checkout& checkout, report::GateInputs& gate_inputs) {
  const plan::Plan& plan = gate_inputs.plan;
  if (plan.cells.empty()) {
    return;
  }
  const matrix::Matrix matrix = as_planned(checkout.matrix, plan);
  Strings outdated = outdated_cells(checkout, matrix, gate_inputs);
  if (const Strings due = cells_now_due(matrix, plan, outdated); !due.empty()) {
    gate_inputs.problems.push_back(fmt::format(
        "since the last run, files have changed for {}, which it left out; run `ci-driver run`",
        join_some(due, 4)));
  }
  std::erase_if(outdated, [&](const std::string& id) { return !is_judged(gate_inputs, id); });
  gate_inputs.outdated = std::move(outdated);
}

}  // namespace ci_driver::app
