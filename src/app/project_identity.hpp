#pragma once

#include <string>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

/// A file name for the project's history and learnt inputs. Projects share `CI_DRIVER_HOME` and
/// often their cells' names, so it tells them apart. All clones and work trees of one repository
/// get the same.
[[nodiscard]] std::string project_identity(const Checkout& checkout,
                                           const Environment& environment);

/// `OWNER/NAME` of the workspace's `upstream` remote, or else of its `origin`, if that is on the
/// GitHub server at `server_url`. Otherwise it is empty.
[[nodiscard]] std::string github_repository_of(const fs::path& workspace,
                                               const std::string& server_url);

}  // namespace ci_driver::app
