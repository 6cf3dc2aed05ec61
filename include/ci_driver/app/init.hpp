#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/starter/starter.hpp"

namespace ci_driver::app {

/// Writes a first matrix to `matrix_file`, from what the workspace holds. With `copies_program`, it
/// also copies the running program into the workspace, for the runners to use.
[[nodiscard]] starter::Starter start_project(const fs::path& workspace, const fs::path& matrix_file,
                                             bool copies_program);

}  // namespace ci_driver::app
