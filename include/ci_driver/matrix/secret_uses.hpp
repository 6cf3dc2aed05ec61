#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// A `${{ secrets.NAME }}` in what goes to GitHub as it is.
struct SecretUse {
  std::string secret;
  std::string variable;  ///< What it is assigned to there, by `env` or by `NAME=`; else empty.
};

/// `github.token` counts as the secret `GITHUB_TOKEN`.
[[nodiscard]] std::vector<SecretUse> secret_uses(const yaml::Node& node);

/// Those that can leave a secret where the job's stages find it: in a `setup`, or in the
/// container's `env` and `options`.
[[nodiscard]] std::vector<SecretUse> secret_uses_before_stages(const Job& job);

/// The workflows give `run` each of those under this prefix, so that it knows what to mask wherever
/// the value went. No stage sees these variables.
inline constexpr std::string_view k_masked_prefix = "CI_DRIVER_SECRET_";

}  // namespace ci_driver::matrix
