#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "ci_driver/app/project.hpp"
#include "ci_driver/history/attempt.hpp"
#include "ci_driver/history/sources.hpp"
#include "ci_driver/report/history_views.hpp"

namespace ci_driver::app {

/// Where the project's history of attempts is kept.
[[nodiscard]] history::Sources history_sources(const Project& project);

/// Visits the latest `limit` attempts of the selected cells, or of all cells without a selector,
/// newest first. Returns whether there are more. Throws a UserError for a selector that picks no
/// cell of the matrix or of the history.
bool for_each_attempt(const Project& project, const Strings& selectors, std::size_t limit,
                      const std::function<void(const history::Attempt&)>& visit);

/// Which parts of a `report::HistoryReport` are wanted.
struct HistoryQuestions {
  bool tests = false;
  bool metrics = false;
  bool runners = false;  ///< And the weeks.
};

/// Analyses the history of the selected cells. Without a selector, tests and metrics are those of
/// the cells that the matrix still has. Throws a UserError as `for_each_attempt` does.
[[nodiscard]] report::HistoryReport analyse_history(const Project& project,
                                                    const Strings& selectors,
                                                    HistoryQuestions questions);

struct AttemptDetails {
  history::Attempt attempt;
  results::Result result;
};

/// The one attempt whose id starts with `id`. Throws a UserError if there is none, or several.
[[nodiscard]] AttemptDetails find_attempt(const Project& project, const std::string& id);

/// In a workflow's gate: adds the run's `record`, and bundles those that came with the `results`,
/// since no remote took them. Returns the step outputs that tell the workflow to upload the bundle,
/// if there is one.
[[nodiscard]] StringMap bundle_history(const Project& project,
                                       const std::optional<analysis::RunRecord>& record,
                                       const fs::path& results, Strings& warnings);

}  // namespace ci_driver::app
