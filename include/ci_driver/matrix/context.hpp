#pragma once

#include <optional>
#include <string>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// The values that a cell's expressions can use, besides those that the matrix gives.
struct EvalContext {
  Tier tier = Tier::presubmit;
  Strings changed_areas = {};
  Strings touched_areas = {};
  bool is_change_open = false;       ///< Both lists are only stand-ins.
  const Trigger* trigger = nullptr;  ///< Replaces the matrix's.
  // By default these are placeholders for unknown values, so that a fingerprint does not depend on
  // where the checkout is.
  std::string workspace = "<workspace>";
  std::string scratch = "<scratch>";
  std::string venv = "<venv>";
  std::string temp = "<temp>";
  std::string checkouts = "<checkouts>";
  StringMap folders = {};   ///< The places of lasting folders, by name.
  std::size_t attempt = 0;  ///< Of the workflow run. It is 0 in a plan, which serves every attempt.
};

/// The context in which any area may or may not have changed. `stand_in` lists those that seem to.
[[nodiscard]] EvalContext for_any_change(Tier tier, const Strings& stand_in);

[[nodiscard]] expr::Value platform_value(const Platform& platform);
[[nodiscard]] expr::Value changed_value(const Matrix& matrix, const Strings& changed_areas);

/// A context with only `platform`, `matrix` and `shard`, which are all that `needs` and `outputs`
/// can use.
[[nodiscard]] expr::Context timeless_context(const Cell& cell);
/// Has every context that the cell reads. Its late values are unknown.
[[nodiscard]] expr::Context full_context(const Matrix& matrix, const Cell& cell,
                                         const EvalContext& eval_context);

/// Has only what the `if` of the cell's job reads.
[[nodiscard]] expr::Context context_of_condition(const Matrix& matrix, const Cell& cell,
                                                 const EvalContext& eval_context);

/// Whether the cell depends on something that its fingerprint lacks: the run's attempt, an unknown
/// schedule, or how a cell ends that it does not need.
[[nodiscard]] bool reads_unplanned_value(const Matrix& matrix, const Cell& cell);

/// These throw a UserError that gives the position of `text` in the file.
[[nodiscard]] expr::Value evaluate(const LocatedTemplate& text, const expr::Context& context);
[[nodiscard]] expr::Truth truth_of(const LocatedTemplate& condition, const expr::Context& context);
[[nodiscard]] std::string render(const LocatedTemplate& text, const expr::Context& context);
/// Evaluates a list. An entry that gives a list adds its items, and one that gives nothing adds
/// none.
[[nodiscard]] Strings render_list(const LocatedTemplates& texts, const expr::Context& context);

}  // namespace ci_driver::matrix
