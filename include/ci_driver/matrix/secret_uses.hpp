#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// A `${{ secrets.NAME }}` in YAML that is passed through to the workflows.
struct SecretUse {
  std::string secret;
  std::string variable;  ///< What it is assigned to there, by `env` or by `NAME=`; else empty.
};

/// Finds the secrets that `node` uses. `github.token` counts as the secret `GITHUB_TOKEN`.
[[nodiscard]] std::vector<SecretUse> secret_uses(const yaml::Node& node);

/// Finds the uses that can leave a secret where the job's stages see it: in a `setup`, or in the
/// container's `env` and `options`.
[[nodiscard]] std::vector<SecretUse> secret_uses_before_stages(const Job& job);

/// The workflows pass each such secret to `run` in a variable with this prefix, so that it can mask
/// the value wherever it went. No stage sees these variables.
inline constexpr std::string_view k_masked_prefix = "CI_DRIVER_SECRET_";

}  // namespace ci_driver::matrix
