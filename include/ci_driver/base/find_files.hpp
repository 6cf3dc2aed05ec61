#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/pattern.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// ci-driver's own folder in a workspace.
inline constexpr std::string_view k_state_folder = ".ci-driver";

/// Lists the files below `root` that `patterns` match, relative to `root` and sorted. It skips
/// `.git` and ci-driver's own folder, and does not follow links to folders.
[[nodiscard]] Strings find_files(const fs::path& root, const Patterns& patterns);

/// The files at `path`, which may have wildcards, and may be absolute or relative to `folder`.
[[nodiscard]] std::vector<fs::path> expand_path(const fs::path& folder, const std::string& path);

}  // namespace ci_driver
