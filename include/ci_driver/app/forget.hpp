#pragma once

#include "ci_driver/app/project.hpp"
#include "ci_driver/core/opened_paths.hpp"

namespace ci_driver::app {

/// Drops what local runs have learnt of the project, on every branch, and returns those paths.
/// Throws a UserError in any other scope.
[[nodiscard]] OpenedPaths forget_learnt(const Project& project);

}  // namespace ci_driver::app
