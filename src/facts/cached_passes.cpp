#include "cached_passes.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/planning.hpp"
#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::facts {
namespace {

std::vector<std::size_t> reusable_cells(const matrix::Matrix& matrix, const plan::Plan& draft) {
  std::vector<bool> is_needed(draft.cells.size());
  std::vector<std::size_t> cells;
  for (std::size_t i = draft.cells.size(); i-- > 0;) {
    const plan::PlannedCell& cell = draft.cells[i];
    // An untested cell may yet run, once a cache that it needs turns out to be stored.
    if (cell.action != plan::Action::run && !cell.untested && !is_needed[i]) {
      continue;
    }
    for (const std::size_t need : matrix.cells[i].needs()) {
      is_needed[need] = true;
    }
    if (cell.is_recordable && matrix.cells[i].job->reuses_on(draft.tier)) {
      cells.push_back(i);
    }
  }
  return cells;
}

std::string describe_other_variables(const NoPass& why) {
  return why.variables.empty()
             ? "an inherited variable had another value"
             : "the inherited variables differed in " + join_some(why.variables, 3);
}

/// Tells the user of the passes that are not reused although nothing has failed or changed.
void log_unused_passes(const plan::Plan& draft, const PassAnswers& answers) {
  std::map<std::string, Strings> cells_by_difference;
  StringMap shortfall_by_job;
  for (const plan::PlannedCell& cell : draft.cells) {
    const auto answer = answers.find(cell.id);
    const NoPass* why = answer == answers.end() ? nullptr : std::get_if<NoPass>(&answer->second);
    if (why && why->cause == NoPass::Cause::other_variables) {
      cells_by_difference[describe_other_variables(*why)].push_back(cell.id);
    } else if (why && why->cause == NoPass::Cause::incomplete_shards) {
      shortfall_by_job[cell.cell_id().unsharded().text()] = why->detail;
    }
  }
  for (const auto& [difference, cells] : cells_by_difference) {
    log::info("{} passed before, but {}", join_some(cells, 3), printable(difference));
  }
  for (const auto& [job, shortfall] : shortfall_by_job) {
    log::info("the shards of {} are not reused: {}", job, printable(shortfall));
  }
}

PassAnswers ask_for_passes(const matrix::Matrix& matrix, const history::Passes& passes,
                           const plan::Plan& plan, const std::vector<std::size_t>& cells) {
  std::vector<history::PassQuery> queries;
  std::ranges::transform(cells, std::back_inserter(queries), [&](std::size_t cell) {
    return pass_query_of(matrix, matrix.cells[cell], plan.cells[cell].fingerprint.value());
  });
  std::vector<history::PassAnswer> found =
      passes.find(queries, matrix.reuse_for, seconds_since_1970());
  PassAnswers answers;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    answers.emplace(queries[i].key.cell, std::move(found[i]));
  }
  return answers;
}

}  // namespace

history::PassQuery pass_query_of(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                 const std::string& fingerprint) {
  return {
      .key = {cell.id, fingerprint},
      .outputs_artifact = outputs_artifact(matrix, cell),
      .sharded_job = cell.cell_id().unsharded().text(),
      .shards = cell.shards(),
      .reuses_tests = cell.reuses_tests,
      .quarantined = quarantined_tests(matrix.quarantine, cell.platform(), seconds_since_1970())};
}

PassAnswers find_reusable_passes(const matrix::Matrix& matrix, const history::Passes& passes,
                                 const plan::Plan& draft) {
  PassAnswers answers = ask_for_passes(matrix, passes, draft, reusable_cells(matrix, draft));
  log_unused_passes(draft, answers);
  return answers;
}

PassAnswers find_passes_of_job(const matrix::Matrix& matrix, const history::Passes& passes,
                               const plan::Plan& plan, std::size_t cell) {
  const CellId job = matrix.cells[cell].cell_id().unsharded();
  std::vector<std::size_t> shards;
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].is_recordable && matrix.cells[i].cell_id().unsharded() == job) {
      shards.push_back(i);
    }
  }
  return ask_for_passes(matrix, passes, plan, shards);
}

}  // namespace ci_driver::facts
