#pragma once

#include <string>
#include <string_view>

#include "ci_driver/results/result.hpp"

// What early cutoff saved in a result, and what it would have missed.
namespace ci_driver::results {

/// Stands in `StageResult::not_measured` among the names of metrics.
inline constexpr std::string_view k_coverage_measure = "coverage";

/// Whether the cell was cut off, or any of its tests was left out.
[[nodiscard]] bool has_carried_work(const Result& result);
/// What the work that was left out took when it last ran.
[[nodiscard]] double seconds_saved(const Result& result);
/// What the work took that it ran, and that a pull request would have left out.
[[nodiscard]] double seconds_spareable(const Result& result);
/// Whether its coverage lacks that of reused tests.
[[nodiscard]] bool has_partial_coverage(const Result& result);

struct MissRate {
  Misses tests = {};
  Misses cells = {};

  MissRate& operator+=(const MissRate& other);
  bool operator==(const MissRate&) const = default;
  /// "1 of 640 tests (0.2%) and 0 of 12 cells"; empty if nothing would have been reused.
  [[nodiscard]] std::string describe() const;
};

/// A cell counts only if it passed or failed: a fault says nothing about its inputs.
[[nodiscard]] MissRate miss_rate_of(const Result& result);

}  // namespace ci_driver::results
