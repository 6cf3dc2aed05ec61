#pragma once

#include <vector>

#include "checkpoint.hpp"
#include "ci_driver/run/choice.hpp"
#include "outline.hpp"

namespace ci_driver::run {

/// What a run does with one step.
struct StepCourse {
  enum class Runs { no, chosen_tests, whole };

  Runs runs = Runs::whole;
  /// What it exported in an earlier run holds for later steps.
  bool is_replayed = false;
};

/// Decides, for each step of a cell that runs in part, whether it runs. A step that prepares for
/// the chosen ones runs unless `checkpoint` has it as done, and so do all such steps after it. A
/// visit takes the cell as it is, so it does not try again what has failed.
[[nodiscard]] std::vector<StepCourse> plan_course(const std::vector<StepOutline>& steps,
                                                  const CellChoice& choice,
                                                  const Checkpoint& checkpoint,
                                                  const Selection& selection);

}  // namespace ci_driver::run
