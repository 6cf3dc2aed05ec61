#pragma once

#include <cstddef>

#include "ci_driver/facts/planning.hpp"
#include "ci_driver/history/history.hpp"
#include "ci_driver/plan/explanation.hpp"

/// Gathers what `plan::explain` needs, for `why` and for the plan's reasons alike.
namespace ci_driver::facts {

/// A finished plan, and what its cells are compared with.
struct ExplanationSources {
  const matrix::Matrix& matrix;
  const Sources& sources;
  Planning& planning;
  /// It need not be up to date. If it may have records, `planning` must have kept its listings.
  history::History* history;
  fs::path home;
  StringMap inherited;  ///< The variables that a local run would inherit.
};

/// Brings the history up to date, and explains one cell. Throws an InfraError.
[[nodiscard]] plan::Explanation explain_cell(const ExplanationSources& from,
                                             const history::Passes& passes, std::size_t cell);

/// Extends the reason of each cell that is to run with how it compares with its nearest pass, and
/// changes nothing else. It reads only the recent history. An error in that is only a warning.
void extend_reasons(const ExplanationSources& from);

}  // namespace ci_driver::facts
