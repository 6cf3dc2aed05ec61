#include "ci_driver/app/why.hpp"

#include <exception>
#include <optional>

#include "ci_driver/app/history.hpp"
#include "ci_driver/app/refine.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/cell_explainer.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "plan_sources.hpp"

namespace ci_driver::app {
namespace {

facts::ExplanationSources explanation_sources(const Project& project, const facts::Sources& sources,
                                              facts::Planning& planning,
                                              history::History* history) {
  return {project.matrix,
          sources,
          planning,
          history,
          project.services.store.options().home,
          project.past.passes.inherited()};
}

}  // namespace

plan::Explanation explain_cell(const Project& project, const std::string& selector,
                               const PlanRequest& request) {
  const std::size_t cell =
      only_cell(project.matrix, cells_named(project.matrix, selector), selector, "why");
  facts::Sources sources = plan_sources(project, request);
  sources.may_repeat = false;
  sources.keeps_listings = true;
  facts::Planning planning = facts::plan_with_stores(project.matrix, sources, project.services,
                                                     project.past.passes, request.selection);
  for (const std::string& warning : planning.plan.warnings) {
    log::warning("{}", printable(warning));
  }
  history::History history(history_sources(project));
  plan::Explanation explanation = facts::explain_cell(
      explanation_sources(project, sources, planning, &history), project.past.passes, cell);
  if (const plan::PlannedCell refined = forecast_plan(project, planning.plan).cells[cell];
      refined.forecast) {
    explanation.cell = refined;
  }
  return explanation;
}

plan::Plan plan_with_reasons(const Project& project, const PlanRequest& request) {
  facts::Sources sources = plan_sources(project, request);
  std::optional<history::History> history;
  try {
    sources.keeps_listings = history.emplace(history_sources(project)).may_have_records();
  } catch (const std::exception& error) {
    log::warning("the reasons leave out the history: {}", printable(error.what()));
  }
  facts::Planning planning = facts::plan_with_stores(project.matrix, sources, project.services,
                                                     project.past.passes, request.selection);
  facts::extend_reasons(
      explanation_sources(project, sources, planning, history ? &*history : nullptr));
  return std::move(planning.plan);
}

}  // namespace ci_driver::app
