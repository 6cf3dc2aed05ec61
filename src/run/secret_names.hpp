#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::run {

/// The variables that hold secrets: the driver's own credentials, and those that any job names.
[[nodiscard]] Strings secret_names(const matrix::Matrix& matrix, const StringMap& env);

}  // namespace ci_driver::run
