#pragma once

#include <string>
#include <vector>

#include "ci_driver/analysis/test_health.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::analysis {

/// A pattern of the matrix's `quarantine` that can go.
struct StaleQuarantine {
  enum class Why { expired, unmatched, passing };

  Why why;
  std::string pattern;
  std::string place;  ///< Of its entry in the matrix.
  std::string until;
};

inline constexpr Names<StaleQuarantine::Why, 3> k_stale_quarantines{
    {"expired", "unmatched", "passing"}};

struct QuarantineReview {
  std::vector<bool> is_quarantined;  ///< For each test.
  /// For each test, the entry that would quarantine it, as one line of YAML. It is empty unless the
  /// test looks flaky and is not quarantined.
  Strings entries;
  std::vector<StaleQuarantine> stale;
};

/// Only if `tests` are of `all_cells` can a pattern be found to match nothing, or only passing
/// tests.
[[nodiscard]] QuarantineReview review_quarantine(const matrix::Matrix& matrix,
                                                 const std::vector<TestHealth>& tests,
                                                 bool all_cells, double now);

}  // namespace ci_driver::analysis
