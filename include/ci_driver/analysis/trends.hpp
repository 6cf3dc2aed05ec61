#pragma once

#include <string>
#include <vector>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/analysis/steps.hpp"

namespace ci_driver::analysis {

/// The measurements of one metric that can be compared. It points into the summaries.
struct Trend {
  std::string cell;
  std::string scope;
  std::string schedule;
  std::string params;
  MetricId id;
  Better better = Better::unknown;
  // These two are oldest first.
  std::vector<const AttemptSummary*> attempts = {};
  std::vector<double> values = {};
  Plateaus plateaus = {};

  [[nodiscard]] Level level() const;
  /// The GPU's driver at one measurement. Empty without a GPU.
  [[nodiscard]] std::string driver_at(std::size_t position) const;
};

/// Sorted by cell and metric. The items of the `dealt` cells move between shards, so their metrics
/// go by the cell without its shard.
[[nodiscard]] std::vector<Trend> find_trends(const Summaries& attempts, const Strings& dealt = {});

/// The levels that a run with this schedule and these parameters is judged against. `trends` are
/// one cell's. Where its own schedule has too few measurements, another's level stands in.
[[nodiscard]] Levels levels_for(const std::vector<Trend>& trends, const std::string& schedule,
                                const std::string& params);

/// These give the `schedule` and the `params` of an `AttemptSummary`.
[[nodiscard]] std::string describe_schedule(Tier tier, const std::string& name);
[[nodiscard]] std::string describe_params(const StringMap& params);

}  // namespace ci_driver::analysis
