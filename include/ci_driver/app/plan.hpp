#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::app {

struct PlanRequest {
  std::optional<std::string> base = {};           ///< The commit to compare with.
  std::optional<std::string> changed_files = {};  ///< The text of a list that replaces git's diff.
  bool may_reuse = true;
  /// Indexes of cells that run whatever has changed. If there are any, nothing is reused.
  std::vector<std::size_t> selection = {};
  bool is_change_unknown = false;  ///< Every file is taken to have changed.
};

/// A plan that is about to be run.
struct PlanToRun {
  plan::Plan plan;
  /// The files as the plan saw them, for `RunRequest::snapshot`. Null for a saved plan.
  std::shared_ptr<facts::Snapshot> snapshot = {};
};

/// Decides which cells the project's event and change call for. The caller shows the warnings.
/// `is_partial` says that the run will leave out part of its cells, and so records less of them.
[[nodiscard]] PlanToRun plan_run(const Project& project, const PlanRequest& request,
                                 bool is_partial);

/// Makes a plan only to learn its cache keys: no store is asked, and the change is left unknown.
[[nodiscard]] plan::Plan plan_keys(const Project& project);

/// Reads a saved plan. Throws a UserError.
[[nodiscard]] plan::Plan read_plan(const fs::path& file);

/// The cells that `selectors` name, for `PlanRequest::selection`. Throws a UserError for a selector
/// that names none, or none on `platform`.
[[nodiscard]] std::vector<std::size_t> select_cells(const matrix::Matrix& matrix,
                                                    const Strings& selectors,
                                                    const std::optional<std::string>& platform);

/// Whether the matrix has changed so that its workflows must be generated again. Workflows that
/// were written by hand, or from another matrix, are never stale.
[[nodiscard]] bool are_workflows_stale(const Checkout& checkout, const plan::Plan& plan);

}  // namespace ci_driver::app
