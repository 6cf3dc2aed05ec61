#pragma once

#include <functional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

/// Trees as zstd-compressed tar files, which keep the modes and links that an artifact would lose.
namespace ci_driver::store {

/// Writes `paths`, which are relative to `root`, and all below them, but for the files that
/// `leaves_out` picks. Throws a Fault.
void pack(const fs::path& root, const Strings& paths, const fs::path& archive_file,
          const std::function<bool(const fs::path&)>& leaves_out = {});

/// Lays the archive over what is in `root`. No entry is written outside it, or through a link.
/// Throws a Fault.
void unpack(const fs::path& archive_file, const fs::path& root);

}  // namespace ci_driver::store
