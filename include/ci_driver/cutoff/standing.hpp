#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/results/test_ledger.hpp"

namespace ci_driver::cutoff {

/// The run that wants to reuse a test's pass, or that records one.
struct Occasion {
  double now = 0;  ///< Seconds since 1970.
  Duration max_age = {};
  Tier tier = Tier::presubmit;
  std::string environment = {};  ///< As in a `TestPass`.
  /// As in a `TestPass`. Nothing while the runner is not known.
  std::optional<std::string> devices = {};
};

/// The targets and driver versions among `devices`.
[[nodiscard]] std::string describe_devices(const std::vector<results::Device>& devices);

/// Why a pass in `ledger` cannot be reused whatever its inputs are, if it cannot. `select` is the
/// stage's now.
[[nodiscard]] std::optional<std::string> why_unusable(const results::TestPass& pass,
                                                      const results::TestRecord& test,
                                                      const results::TestLedger& ledger,
                                                      const std::string& select,
                                                      const Occasion& occasion);

}  // namespace ci_driver::cutoff
