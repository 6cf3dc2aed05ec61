#pragma once

#include <cstdint>
#include <string>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// Why no earlier pass of a fingerprint can be reused.
struct NoPass {
  /// Each comment says which record `time` and `run` describe.
  enum class Cause {
    never_passed,         ///< No pass was found. Old runs' artifacts are not searched.
    expired,              ///< The newest pass, which is older than `reuse-for`.
    dated_ahead,          ///< The pass, which a wrong clock dated in the future.
    failed,               ///< The failure that voids the pass.
    unfinished,           ///< The start of a run that is still going, or was killed.
    other_variables,      ///< The local pass, which had other inherited variables.
    failure_may_be_lost,  ///< A later, unsuccessful run that planned the cell and left no record.
    incomplete_shards,    ///< The pass. With its sibling shards, it does not cover the job.
    quarantine_ended,     ///< The pass. It excused a test that is no longer quarantined.
    stores_down,          ///< A store or GitHub could not be asked, and may hold a failure.
  };

  Cause cause = Cause::never_passed;
  double time = 0;        ///< Seconds since 1970.
  std::uint64_t run = 0;  ///< Zero for a local run.
  /// For `other_variables`: the names that only one side has. Empty if only values differ.
  Strings variables = {};
  std::string detail = {};  ///< What the shards lack, or the tests that were excused.

  bool operator==(const NoPass&) const = default;
};

}  // namespace ci_driver
