#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// The part of a plan that the user asks to run. An empty list selects everything.
struct Selection {
  Strings cells = {};   ///< Selectors, or the ids of cells.
  Strings stages = {};  ///< Names, which may have wildcards.

  /// Whether it leaves the plan as it is.
  [[nodiscard]] bool is_empty() const { return cells.empty() && !is_partial(); }
  /// Whether it leaves out part of a cell. Such a cell keeps no cache, packs no outputs, and is
  /// never a pass for the gate or for reuse.
  [[nodiscard]] bool is_partial() const { return !stages.empty(); }
  /// The reason that a partial cell's result gives.
  [[nodiscard]] std::optional<std::string> why_partial() const;
  /// Whether the step with these names, from the job's stage down to the recipe's, is to run.
  [[nodiscard]] bool includes_step(const Strings& names) const;
  /// The options of `run` that select the same part of a cell.
  [[nodiscard]] Strings as_options() const;
};

}  // namespace ci_driver::run
