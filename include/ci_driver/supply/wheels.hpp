#pragma once

#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::supply {

/// The command that makes the cell's virtual environment. Throws a Mistake if its wheel sets ask
/// for different Pythons.
[[nodiscard]] Strings create_environment(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                         const fs::path& venv);

/// The command, to be run in the workspace, that installs one set. The outputs of the cell's needs
/// must be in place. Throws a Mistake if the wheels are not there, or a Fault.
[[nodiscard]] Strings install_wheels(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                     const matrix::Wheels& wheels, const fs::path& workspace,
                                     const fs::path& venv);

}  // namespace ci_driver::supply
