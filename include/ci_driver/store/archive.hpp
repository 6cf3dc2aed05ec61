#pragma once

#include <functional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/store/index.hpp"

/// Trees as zstd-compressed tar files, which keep the modes and links that an artifact would lose.
namespace ci_driver::store {

/// Writes `paths`, which are relative to `root`, and all below them, but for the files that
/// `leaves_out` picks. Throws a Fault.
void pack(const fs::path& root, const Strings& paths, const fs::path& archive_file,
          const std::function<bool(const fs::path&)>& leaves_out = {});

/// Lays such an archive, or a zip file, over what is in `root`. No entry is written outside it, or
/// through a link. Throws a Fault, also where it unpacks to more than `limit` bytes.
void unpack(const fs::path& archive_file, const fs::path& root,
            std::uint64_t limit = k_largest_tree);

}  // namespace ci_driver::store
