#pragma once

#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/files.hpp"

namespace ci_driver::git {

/// Lists the committed and staged files below `folder`, including those of submodules and each
/// submodule's `.git`. Returns nothing outside a repository. Throws an InfraError.
[[nodiscard]] std::optional<std::set<std::string>> tracked_files(const fs::path& folder);

/// The path of HEAD's reflog, to which git adds a line at each commit, switch, reset or stash.
/// Empty outside a repository. Throws an InfraError.
[[nodiscard]] fs::path log_of_head(const fs::path& folder);

}  // namespace ci_driver::git
