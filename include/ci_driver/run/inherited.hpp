#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::run {

/// The variables of `env` that stages inherit and that could change their result, less the secrets.
[[nodiscard]] StringMap inherited_variables(const matrix::Matrix& matrix, const StringMap& env);

}  // namespace ci_driver::run
