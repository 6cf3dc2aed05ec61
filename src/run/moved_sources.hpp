#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// Maps source names from the workspaces of other machines to paths from this workspace's root.
/// Coverage names each source by its path where the program was built. Given absolute `names` from
/// outside `workspace`, this looks for up to `most` such workspaces. A library's header is not
/// mistaken for a project file with the same name.
[[nodiscard]] StringMap find_moved_sources(Strings names, const fs::path& workspace,
                                           std::size_t most);

}  // namespace ci_driver::run
