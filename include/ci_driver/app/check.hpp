#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/base/diagnostics.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/report/undeclared.hpp"

namespace ci_driver::app {

/// Loads a matrix from its `bytes`, and also checks it against the workspace's files. Returns
/// nothing if it has errors. `name` is the file's, for `diagnostics`.
[[nodiscard]] std::optional<matrix::Matrix> check_matrix(const fs::path& workspace,
                                                         const std::string& name,
                                                         const std::string& bytes,
                                                         Diagnostics& diagnostics);

/// What runs on this machine have seen the cells use, and the matrix still does not declare. It
/// asks no remote. Throws an InfraError if the record of that cannot be read.
[[nodiscard]] std::vector<report::Undeclared> find_undeclared(const Environment& environment,
                                                              Checkout checkout);

}  // namespace ci_driver::app
