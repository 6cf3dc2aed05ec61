#pragma once

#include <cstdint>
#include <string>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// A pass from further ahead was dated by a wrong clock, and would outlive `reuse-for`.
inline constexpr Duration k_most_skew = std::chrono::minutes(15);

/// An earlier pass of a cell's fingerprint, and where its result and outputs are.
struct CachedPass {
  std::uint64_t run = 0;       ///< Zero for a local run.
  double time = 0;             ///< Seconds since 1970.
  std::uint64_t artifact = 0;  ///< Of its result; zero if that is in a store.
  bool has_outputs = false;
  std::uint64_t outputs_artifact = 0;  ///< Zero if they are in a store.
  // The rest is empty for a pass that is an artifact.
  std::string id = {};  ///< Of the attempt that passed.
  std::string outputs_digest = {};
  StringMap needs = {};  ///< By cell: the digest of the outputs that it was given.
};

}  // namespace ci_driver
