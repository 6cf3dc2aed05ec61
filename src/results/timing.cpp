#include "ci_driver/results/timing.hpp"

#include <algorithm>
#include <chrono>

namespace ci_driver::results {
namespace {

/// A part of an attempt, measured from the attempt's start.
struct Interval {
  Duration start;
  Duration end;
};

/// The earlier stage that matches the last of `started`. Stages may share a name.
auto find_current_stage(const Timing& earlier, const Strings& started) {
  auto occurrence = std::ranges::count(started, started.back());
  auto stage = earlier.stages.begin();
  while (stage != earlier.stages.end() && (stage->name != started.back() || --occurrence > 0)) {
    ++stage;
  }
  return stage;
}

/// The stage that the cell is in, or the gap before, between or after the stages.
std::optional<Interval> find_current_step(const Timing& earlier, const Position& now) {
  const auto start_of = [&](auto stage) {
    return stage == earlier.stages.end() ? earlier.total : stage->start;
  };
  if (now.stages.empty()) {
    return Interval{Duration::zero(), start_of(earlier.stages.begin())};
  }
  const auto stage = find_current_stage(earlier, now.stages);
  if (stage == earlier.stages.end()) {
    return std::nullopt;
  }
  const Duration end = stage->start + stage->length;
  return now.is_in_stage ? Interval{stage->start, end} : Interval{end, start_of(stage + 1)};
}

}  // namespace

Timing timing_of(const Result& result) {
  Timing timing{{}, Duration(result.seconds)};
  for (const auto* list : {&result.supplies, &result.stages}) {
    for (const StageResult& stage : *list) {
      if (stage.status != Status::skipped) {
        timing.stages.push_back(
            {stage.name, Duration(stage.started - result.started), Duration(stage.seconds)});
      }
    }
  }
  return timing;
}

std::optional<TimeLeft> time_left(const Timing& earlier, const Position& now) {
  constexpr Duration tolerance = std::chrono::seconds(1);
  const auto step = find_current_step(earlier, now);
  if (!step) {
    return std::nullopt;
  }
  const Duration reached = step->start + now.elapsed;
  return TimeLeft{std::max(earlier.total - std::min(reached, step->end), Duration::zero()),
                  reached > step->end + tolerance};
}

}  // namespace ci_driver::results
