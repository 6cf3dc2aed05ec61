#pragma once

#include <cstddef>
#include <vector>

#include "ci_driver/analysis/records.hpp"

namespace ci_driver::analysis {

/// One week's totals. Times are in GPU seconds.
struct Week {
  double start = 0;  ///< Monday's start in UTC, in seconds since 1970.
  std::size_t attempts = 0;
  double spent = 0;
  double saved = 0;      ///< By reused tests, and by spared cells at their usual time.
  double spareable = 0;  ///< Of `spent`, what a pull request would have saved by early cutoff.
  results::MissRate miss_rate = {};
};

/// Oldest first, and with no week left out.
[[nodiscard]] std::vector<Week> add_up_weeks(const Summaries& attempts, const RunRecords& runs);

}  // namespace ci_driver::analysis
