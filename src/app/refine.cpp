#include "ci_driver/app/refine.hpp"

#include <algorithm>
#include <map>

#include "ci_driver/app/early_cutoff.hpp"
#include "ci_driver/plan/refine.hpp"
#include "ci_driver/run/schedule.hpp"
#include "later_snapshot.hpp"

namespace ci_driver::app {
namespace {

bool may_be_cut_off(const plan::PlannedCell& cell) {
  return cell.action == plan::Action::run && cell.may_cut_off;
}

bool has_dependant_to_run(const plan::Plan& plan, const std::string& id) {
  return std::ranges::any_of(plan.cells, [&](const plan::PlannedCell& cell) {
    return cell.action == plan::Action::run && has(cell.needs, id);
  });
}

}  // namespace

plan::Plan refine_plan(const Project& project, const plan::Plan& plan,
                       const RefineRequest& request) {
  run::require_same_matrix(project.matrix, plan);
  Strings damaged;  // The dependants of such a need simply run.
  const std::vector<results::ResultFolder> ended = results::load_results(request.results, damaged);
  const auto find_pass = [&](std::size_t need) -> std::optional<results::ResultFolder> {
    const plan::PlannedCell& planned = plan.cells[need];
    const auto found = std::ranges::find_if(ended, [&](const results::ResultFolder& one) {
      return one.result.cell == planned.id && one.result.fingerprint == planned.fingerprint &&
             one.result.status == results::Status::passed && !one.result.partial;
    });
    const bool is_used = found != ended.end() && planned.action == plan::Action::run;
    return is_used ? std::optional(*found) : std::nullopt;
  };
  EarlyCutoff cutoff(project, plan, find_pass, later_snapshot(project, plan.tier));

  std::map<std::size_t, plan::Forecast> forecasts;
  for (const std::size_t cell : request.cells) {
    const plan::PlannedCell& planned = plan.cells[cell];
    if (!may_be_cut_off(planned)) {
      continue;
    }
    const fs::path folder = request.out / slug(planned.id);
    remove_tree(folder);
    plan::Forecast& forecast = forecasts[cell] = cutoff.forecast(cell);
    if (const auto result = cutoff.cut_off(cell, folder, has_dependant_to_run(plan, planned.id))) {
      write_file(folder / results::k_result_file, to_json(*result));
    } else if (forecast.is_cut_off) {
      forecast = {.reason = "it passed before, but its outputs have gone"};
    } else if (const auto deal = cutoff.deal_of(cell);
               deal && project.matrix.cells[cell].shards() > 1) {
      write_file(folder / cutoff::k_deal_file,
                 to_json(*deal, cutoff.needs().key_of(cell).value_or("")));
    }
  }
  return refine(plan, forecasts);
}

plan::Plan forecast_plan(const Project& project, const plan::Plan& plan) {
  const TemporaryFolder scratch;
  std::map<std::size_t, results::ResultFolder> cut_off;
  const auto find_pass = [&](std::size_t need) {
    return cut_off.contains(need) ? std::optional(cut_off.at(need)) : std::nullopt;
  };
  EarlyCutoff cutoff(project, plan, find_pass, later_snapshot(project, plan.tier));
  std::map<std::size_t, plan::Forecast> forecasts;
  for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
    if (!may_be_cut_off(plan.cells[cell]) || !cutoff.needs().key_of(cell)) {
      continue;
    }
    forecasts[cell] = cutoff.forecast(cell);
    const fs::path folder = scratch / std::to_string(cell);
    if (auto result =
            plan.cells[cell].gives_outputs ? cutoff.cut_off(cell, folder, false) : std::nullopt) {
      cut_off[cell] = {std::move(*result), folder};
    }
  }
  return refine(plan, forecasts);
}

}  // namespace ci_driver::app
