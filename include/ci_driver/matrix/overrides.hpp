#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// Takes a wheel set from `source`, which is `run:ID`, `commit:SHA` or `dir:PATH`, instead. The
/// cells that need it no longer need the job that would have built it. Throws a UserError.
void override_wheels(Matrix& matrix, const std::string& name, const std::string& source);

/// Returns a cell for installing only this wheel set: the set's first user, without its other wheel
/// sets. A cell is needed because a set that a job builds comes from different cells on each
/// platform.
[[nodiscard]] Cell cell_with_only(const Matrix& matrix, const Wheels& wheels);

}  // namespace ci_driver::matrix
