#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// Where the time went in one attempt of a cell. It serves to estimate the next attempt.
struct Timing {
  struct Stage {
    std::string name;
    Duration start;  ///< From the cell's start.
    Duration length;
  };

  std::vector<Stage> stages;  ///< Those that ran, in order. Supplies count as stages.
  Duration total;
};

[[nodiscard]] Timing timing_of(const Result& result);

/// How far a running cell has come.
struct Position {
  Strings stages = {};  ///< Those that have started, in order.
  bool is_in_stage = false;
  /// Since the last stage started or ended. Before the first stage, since the cell started.
  Duration elapsed = {};
};

struct TimeLeft {
  Duration time;  ///< Never negative.
  /// The current step is taking longer than before, so `time` covers only the later ones.
  bool is_overdue;
};

/// The time that the earlier attempt still needed from this position. Gives nothing in a stage that
/// it did not run.
[[nodiscard]] std::optional<TimeLeft> time_left(const Timing& earlier, const Position& now);

}  // namespace ci_driver::results
