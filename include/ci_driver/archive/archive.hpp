#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/tree_limits.hpp"

/// Trees as zstd-compressed tar files, which keep the modes and links that an artifact would lose.
namespace ci_driver::archive {

/// One name in an archive.
struct Member {
  std::string path;
  std::string source;     ///< The file that has its mode, time and bytes.
  std::string link = {};  ///< A symbolic link's text.
};

/// Throws an InfraError.
void pack(const std::vector<Member>& members, const fs::path& archive_file);

/// Unpacks an archive that `pack` wrote, or a zip file, over what is in `root`. No entry is written
/// outside it, or through a link. Throws an InfraError, also where it unpacks to more than `limit`
/// bytes.
void unpack(const fs::path& archive_file, const fs::path& root,
            std::uint64_t limit = k_largest_tree);

}  // namespace ci_driver::archive
