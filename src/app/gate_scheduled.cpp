#include "gate_scheduled.hpp"

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "ci_driver/results/load_pass.hpp"
#include "gate_passes.hpp"

namespace ci_driver::app {
namespace {

/// The needs of the cells that were cut off, whose keys cannot be checked without them.
std::set<std::string> needs_of_cut_off(const plan::Plan& plan,
                                       const std::vector<results::ResultFolder>& results) {
  std::set<std::string> needs;
  for (const auto& [result, folder] : results) {
    if (const plan::PlannedCell* cell = result.cutoff ? plan.find(result.cell) : nullptr) {
      needs.insert(cell->needs.begin(), cell->needs.end());
    }
  }
  return needs;
}

}  // namespace

report::Verdict judge_scheduled(const history::Passes& passes, const run::Schedule& schedule,
                                std::vector<results::ResultFolder> results) {
  const std::set<std::string> needs = needs_of_cut_off(schedule.record, results);
  report::GateInputs gate_inputs{.results = std::move(results)};
  gate_inputs.plan.declarations = schedule.record.declarations;
  std::set<std::string> scheduled;
  for (const std::size_t cell : schedule.cells) {
    scheduled.insert(schedule.record.cells[cell].id);
  }
  for (std::size_t i = 0; i < schedule.record.cells.size(); ++i) {
    const plan::PlannedCell& cell = schedule.record.cells[i];
    if (!scheduled.contains(cell.id) && !needs.contains(cell.id)) {
      continue;
    }
    gate_inputs.plan.cells.push_back(cell);
    const auto delivery = schedule.delivered.find(i);
    if (delivery == schedule.delivered.end() || delivery->second.empty()) {
      continue;
    }
    if (auto pass = results::load_pass(delivery->second, cell.id, cell.fingerprint)) {
      gate_inputs.plan.cells.back().action = plan::Action::skip;
      gate_inputs.results.push_back(std::move(*pass));
    }
  }
  std::optional<TemporaryFolder> downloads;
  if (!needs.empty()) {
    gate_inputs.reused_results =
        fetch_reused_results(passes, gate_inputs.plan, downloads.emplace().path());
  }
  report::Verdict verdict = report::judge(std::move(gate_inputs));
  std::erase_if(verdict.rows,
                [&](const report::Row& row) { return !scheduled.contains(row.cell.id); });
  return verdict;
}

}  // namespace ci_driver::app
