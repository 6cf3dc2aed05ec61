#pragma once

#include "ci_driver/plan/plan.hpp"

namespace ci_driver::generate {

/// The plan job's outputs: `cells` and `to-refine`, which the generated workflows read, and IREE's
/// `enabled-jobs`, `is-pr` and `write-caches`. Throws a UserError for a plan past one of GitHub's
/// limits.
[[nodiscard]] StringMap step_outputs(const matrix::Matrix& matrix, const plan::Plan& plan,
                                     bool is_pull_request);

/// A refine job's outputs: `cells`, with those that are `left` of the plan job's, and `deals`,
/// which names the artifact that takes their shares to the shards that were `dealt` one.
[[nodiscard]] StringMap refined_outputs(const matrix::Matrix& matrix, const plan::Plan& plan,
                                        const std::vector<std::size_t>& left,
                                        const std::vector<std::size_t>& dealt);

/// Re-encodes the JSON in `outputs` so that no secret's text appears in it, or else throws a
/// UserError. GitHub drops an output that contains a secret, and a store's key id may be as common
/// a word as `ci-driver`.
[[nodiscard]] StringMap clear_of_secrets(StringMap outputs, const StringMap& secrets);

/// The name of one of the variables that tell the gate how the jobs ended: `CI_DRIVER_NEEDS` for
/// index 0, then `CI_DRIVER_NEEDS_2` and so on.
[[nodiscard]] std::string needs_variable(std::size_t index);

/// The cells for a platform's workflow that was dispatched alone. Each builds for itself the
/// outputs that it needs. Throws a UserError if none can run, or if a cache would have to be built
/// too.
[[nodiscard]] std::string cells_alone(const matrix::Matrix& matrix, const plan::Plan& plan,
                                      const std::vector<std::size_t>& selection);

}  // namespace ci_driver::generate
