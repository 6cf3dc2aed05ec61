#pragma once

#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// The variables that hold secrets: the driver's own credentials, and those that any job names.
[[nodiscard]] Strings secret_names(const matrix::Matrix& matrix, const StringMap& env);

/// Adds the values of those variables, and of every secret that an Actions step of the matrix
/// mentions. A cell of `job` is to run.
void add_secrets(Secrets& secrets, const matrix::Matrix& matrix, const matrix::Job& job,
                 const StringMap& env);

}  // namespace ci_driver::run
