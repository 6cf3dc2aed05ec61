#include "cached_passes.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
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

history::PassQuery pass_query_of(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                 const plan::PlannedCell& planned) {
  return {.key = {planned.id, *planned.fingerprint},
          .outputs_artifact = outputs_artifact(matrix, cell),
          .sharded_job = cell.cell_id().unsharded().text(),
          .shards = cell.job->shards()};
}

std::string describe_other_variables(const NoPass& why) {
  return why.variables.empty()
             ? "an inherited variable had another value"
             : "the inherited variables differed in " + join_some(why.variables, 3);
}

/// Tells the user of the passes that are not reused although nothing has failed or changed.
void log_unused_passes(const std::vector<history::PassQuery>& queries,
                       const std::vector<history::PassAnswer>& answers) {
  std::map<std::string, Strings> cells_by_difference;
  StringMap shortfall_by_job;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const NoPass* why = std::get_if<NoPass>(&answers[i]);
    if (why && why->cause == NoPass::Cause::other_variables) {
      cells_by_difference[describe_other_variables(*why)].push_back(queries[i].key.cell);
    } else if (why && why->cause == NoPass::Cause::incomplete_shards) {
      shortfall_by_job[queries[i].sharded_job] = why->detail;
    }
  }
  for (const auto& [difference, cells] : cells_by_difference) {
    log::info("{} passed before, but {}", join_some(cells, 3), printable(difference));
  }
  for (const auto& [job, shortfall] : shortfall_by_job) {
    log::info("the shards of {} are not reused: {}", job, printable(shortfall));
  }
}

}  // namespace

void find_cached_passes(const matrix::Matrix& matrix, const history::Passes& passes,
                        const plan::Plan& draft, plan::Facts& facts) {
  std::vector<history::PassQuery> queries;
  for (const std::size_t cell : reusable_cells(matrix, draft)) {
    queries.push_back(pass_query_of(matrix, matrix.cells[cell], draft.cells[cell]));
  }
  const std::vector<history::PassAnswer> answers =
      passes.find(queries, matrix.reuse_for, seconds_since_1970());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (const CachedPass* pass = std::get_if<CachedPass>(&answers[i])) {
      facts.cached_passes[queries[i].key.cell] = *pass;
    }
  }
  log_unused_passes(queries, answers);
}

}  // namespace ci_driver::facts
