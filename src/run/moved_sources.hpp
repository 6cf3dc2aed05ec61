#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// A program names its sources as they lay in the workspace that built it. Given absolute names
/// from outside `workspace`, this finds up to `most` such workspaces, and gives the names in them
/// as paths from the root. A library's header is not taken for a file of ours with the same name.
[[nodiscard]] StringMap find_moved_sources(Strings names, const fs::path& workspace,
                                           std::size_t most);

}  // namespace ci_driver::run
