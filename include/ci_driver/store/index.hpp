#pragma once

#include <cstdint>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/tree_limits.hpp"

namespace ci_driver::store {

/// A file, folder or link of a tree.
struct Node {
  enum class Kind : char { folder = 'd', file = 'f', symlink = 'l', hard_link = 'h' };

  Kind kind = Kind::file;
  std::string path = {};  ///< Empty for the root, which may be a file.
  std::uint32_t mode = 0;
  std::int64_t modified = 0;  ///< Nanoseconds since 1970.
  std::uint64_t size = 0;     ///< Of a file.
  std::string target = {};    ///< Of a symbolic link.
  /// The position of the node that has the bytes: a file's own, or an earlier one for a hard link.
  std::size_t content = 0;

  [[nodiscard]] fs::path in(const fs::path& root) const {
    return path.empty() ? root : root / path;
  }
  bool operator==(const Node&) const = default;
};

/// A tree without its files' bytes. A folder comes before all that is in it.
using Index = std::vector<Node>;

/// Indexes the tree at `root`, without its sockets, pipes and devices. Throws an InfraError.
[[nodiscard]] Index scan(const fs::path& root);

[[nodiscard]] std::string encode(const Index& index);
/// Throws Damaged if the tree is beyond the limits, or any of it would lie outside its root.
[[nodiscard]] Index decode(std::string_view bytes);

}  // namespace ci_driver::store
