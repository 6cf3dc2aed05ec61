#pragma once

#include <string>
#include <vector>

#include "ci_driver/matrix/job.hpp"

namespace ci_driver::matrix {

/// One entry of `quarantine`. It is no part of any fingerprint: a pass lists what it excused.
struct QuarantineEntry {
  Span span;
  Strings tests;
  LocatedStrings platforms;  ///< Names or tags. Without any, it is for all platforms.
  std::string reason;
  std::string until;  ///< Its last day, as in 2026-01-31.
  double ends = 0;    ///< When that day ends in UTC, in seconds since 1970.

  [[nodiscard]] bool is_for(const Platform& platform) const;
  [[nodiscard]] bool has_expired(double now) const { return now >= ends; }
};

using Quarantine = std::vector<QuarantineEntry>;

/// The patterns of the tests that are quarantined on this platform at the time `now`.
[[nodiscard]] Strings quarantined_tests(const Quarantine& quarantine, const Platform& platform,
                                        double now);

}  // namespace ci_driver::matrix
