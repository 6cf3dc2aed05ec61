#pragma once

#include "ci_driver/archive/archive.hpp"
#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::inputs {

/// Describes a cell's outputs or cache, and the other files that links in them may point to because
/// another machine has those too.
struct Products {
  fs::path workspace;
  Strings roots;
  const Paths* tracked = nullptr;
  Strings of_needs;          ///< Where its needs' products lie.
  std::int64_t started = 0;  ///< The cell's start, in nanoseconds by the file system's clock.

  /// Whether the file has changed since the cell started.
  [[nodiscard]] bool is_fresh(const fs::path& file) const;
};

/// Lists the products for an archive, folders first. A link to one of them, to a source or to a
/// need's product becomes relative. A link to what another machine would lack is replaced by a copy
/// of its target.
[[nodiscard]] std::vector<archive::Member> list_members(const Products& products);

/// Changes the links in the workspace as `members` has them, for a tree that is stored in place.
void materialize(const fs::path& workspace, const std::vector<archive::Member>& members);

/// The names, modes and bytes of a cell's outputs, without their times. A wheel counts by the files
/// in it.
class OutputManifest {
public:
  /// Reads every file. Throws an InfraError.
  explicit OutputManifest(const std::vector<archive::Member>& members);

  [[nodiscard]] std::string digest() const;
  /// By path: a digest of each file's mode and bytes, or of a link's text.
  [[nodiscard]] StringMap files() const;
  /// By the path of each link: where it leads, from the workspace's root unless it is absolute.
  [[nodiscard]] StringMap links() const;

private:
  struct Entry {
    std::string path;
    mode_t mode;
    std::string content;  ///< A file's digest, or a link's text.
  };

  std::vector<Entry> m_entries;
};

}  // namespace ci_driver::inputs
