#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/diagnostics.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::app {

/// Loads a matrix from its `bytes`, and also checks it against the workspace's files. Returns
/// nothing if it has errors. `name` is the file's, for `diagnostics`.
[[nodiscard]] std::optional<matrix::Matrix> check_matrix(const fs::path& workspace,
                                                         const std::string& name,
                                                         const std::string& bytes,
                                                         Diagnostics& diagnostics);

}  // namespace ci_driver::app
