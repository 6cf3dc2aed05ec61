#pragma once

#include <string>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// The part of a plan that the user asks to run. An empty list selects everything.
struct Selection {
  Strings cells = {};   ///< Selectors, or the ids of cells.
  Strings stages = {};  ///< Names, which may have wildcards.
  Strings tests = {};   ///< Names or patterns.
  bool only_failed = false;
  bool is_fresh = false;  ///< Nothing that the last run left is to be used.
  /// The cell is only prepared, for a shell. `stages` then names the stage that it stands in for.
  bool is_visit = false;

  /// Whether it leaves the plan as it is.
  [[nodiscard]] bool is_empty() const { return cells.empty() && !is_partial(); }
  /// Whether it leaves out part of a cell. Such a cell keeps no cache, packs no outputs, and is
  /// never a pass for the gate or for reuse.
  [[nodiscard]] bool is_partial() const { return !stages.empty() || chooses_tests() || is_visit; }
  [[nodiscard]] bool chooses_tests() const { return !tests.empty() || only_failed; }
  /// The option that makes it partial, for messages.
  [[nodiscard]] std::string option() const;
  /// Whether `stages` lets the step with these names run. They go from the job's stage down to the
  /// recipe's.
  [[nodiscard]] bool includes_step(const Strings& names) const;
};

}  // namespace ci_driver::run
