#include "ci_driver/plan/refine.hpp"

namespace ci_driver::plan {

Plan refine(Plan plan, const std::map<std::size_t, Forecast>& forecasts) {
  for (const auto& [index, forecast] : forecasts) {
    PlannedCell& cell = plan.cells[index];
    if (cell.action != Action::run || !cell.may_cut_off) {
      continue;
    }
    cell.forecast = forecast;
    if (forecast.is_cut_off) {
      cell.action = Action::reuse;
      cell.reason = forecast.reason;
    }
  }
  return plan;
}

}  // namespace ci_driver::plan
