#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::cutoff {

/// Gives the pass of a need that has outputs, or null if it is not known.
using PassOfNeed = std::function<const results::Result*(const plan::PlannedCell& need)>;

/// Without a need that has outputs, or `reuse-tests`, the fingerprint says all that the key would.
[[nodiscard]] bool has_second_key(const matrix::Matrix& matrix, const matrix::Cell& cell);

/// A digest of the values that a need wrote to `GITHUB_OUTPUT`.
[[nodiscard]] std::string digest_of_values(const results::Result& need);

/// A cell's second key: its own fingerprint, with the outputs of each need that has some and the
/// fingerprints of the others. Nothing if any of those is unknown.
[[nodiscard]] std::optional<std::string> cell_key(const plan::Plan& plan,
                                                  const plan::PlannedCell& cell,
                                                  const PassOfNeed& pass_of);

}  // namespace ci_driver::cutoff
