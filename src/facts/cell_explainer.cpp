#include "ci_driver/facts/cell_explainer.hpp"

#include <exception>
#include <map>
#include <utility>
#include <vector>

#include "cached_passes.hpp"
#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/environment_part.hpp"
#include "nearest_pass.hpp"

namespace ci_driver::facts {
namespace {

using CellHistories = std::map<std::size_t, plan::CellHistory>;
using Question = plan::CellHistory (NearestPassFinder::*)(std::size_t);

/// Asks an updated history about `cells`. It uses up the planning's listings.
CellHistories ask_history(const ExplanationSources& from, const std::vector<std::size_t>& cells,
                          Question question) {
  Planning& planning = from.planning;
  if (from.history->is_empty()) {
    return {};
  }
  plan::FingerprintLister lister(from.matrix, planning.plan.eval_context(),
                                 planning.snapshot.input_sets, planning.facts.digests.value(),
                                 planning.plan.resolved_wheels,
                                 std::move(planning.snapshot.listings).value());
  std::optional<FingerprintPart> environment;
  if (from.sources.context.inherits_user_variables) {
    environment = list_environment(from.home, from.inherited, lister.blobs());
  }
  NearestPassFinder finder(*from.history, planning.plan, lister, std::move(environment),
                           from.sources.workspace);
  CellHistories histories;
  for (const std::size_t cell : cells) {
    histories[cell] = (finder.*question)(cell);
  }
  return histories;
}

bool can_compare(const ExplanationSources& from) {
  return from.history && from.planning.snapshot.listings && from.planning.facts.digests;
}

CellHistories ask_recent_history(const ExplanationSources& from,
                                 const std::vector<std::size_t>& cells) {
  Strings ids;
  std::ranges::transform(cells, std::back_inserter(ids),
                         [&](std::size_t cell) { return from.matrix.cells[cell].id; });
  try {
    from.history->update_recent(ids);
    return ask_history(from, cells, &NearestPassFinder::find);
  } catch (const std::exception& error) {
    log::warning("the reasons leave out the history: {}", printable(error.what()));
    return {};
  }
}

plan::Explanation explain_with(const ExplanationSources& from, std::size_t cell,
                               plan::CellHistory history) {
  const auto& answers = from.planning.pass_answers;
  const auto answer = answers.find(from.matrix.cells[cell].id);
  return plan::explain(from.matrix, from.planning.plan, cell,
                       {.answer = answer == answers.end() ? NoPass() : answer->second,
                        .history = std::move(history),
                        .may_reuse = from.sources.may_reuse,
                        .now = seconds_since_1970()});
}

}  // namespace

plan::Explanation explain_cell(const ExplanationSources& from, const history::Passes& passes,
                               std::size_t cell) {
  // The planner asks only about the cells that it might reuse.
  Planning& planning = from.planning;
  if (!planning.pass_answers.contains(from.matrix.cells[cell].id)) {
    planning.pass_answers.merge(find_passes_of_job(from.matrix, passes, planning.plan, cell));
  }
  CellHistories histories;
  if (can_compare(from)) {
    from.history->update();
    histories = ask_history(from, {cell}, &NearestPassFinder::find_with_latest_packages);
  }
  return explain_with(from, cell, std::move(histories[cell]));
}

void extend_reasons(const ExplanationSources& from) {
  plan::Plan& plan = from.planning.plan;
  std::vector<std::size_t> cells;
  for (std::size_t cell = 0; cell < plan.cells.size() && !plan.repeats; ++cell) {
    if (plan.cells[cell].action == plan::Action::run) {
      cells.push_back(cell);
    }
  }
  CellHistories histories;
  if (!cells.empty() && can_compare(from)) {
    histories = ask_recent_history(from, cells);
  }
  for (const std::size_t cell : cells) {
    plan.cells[cell].reason = reason_of(explain_with(from, cell, std::move(histories[cell])));
  }
}

}  // namespace ci_driver::facts
