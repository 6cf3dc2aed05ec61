#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <dirent.h>

#include "ci_driver/base/handle.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::git {

using FolderListing = Handle<DIR, ::closedir>;

/// What the index has directly in one folder.
template <typename Entry>
struct IndexedFolder {
  std::string_view path;  ///< Empty, or ending in a slash.
  std::vector<const Entry*> files = {};
  std::vector<std::string_view> names = {};  ///< Of its files and folders.
};

/// Groups an index's entries by folder. They must come in the order of their paths, in which each
/// folder's entries follow one another.
template <typename Entry>
class IndexedFolders {
public:
  /// Every entry must lie below `prefix`.
  explicit IndexedFolders(std::string_view prefix) : m_folders{{prefix}} {}

  void add(const Entry& entry) {
    const std::string_view path = entry.path;
    while (!path.starts_with(innermost().path)) {
      m_open.pop_back();
    }
    std::size_t start = innermost().path.size();
    for (std::size_t slash = 0; (slash = path.find('/', start)) != std::string_view::npos;
         start = slash + 1) {
      innermost().names.push_back(path.substr(start, slash - start));
      m_open.push_back(m_folders.size());
      m_folders.push_back({path.substr(0, slash + 1)});
    }
    innermost().names.push_back(path.substr(start));
    innermost().files.push_back(&entry);
  }

  [[nodiscard]] std::size_t size() const { return m_folders.size(); }
  [[nodiscard]] const IndexedFolder<Entry>& operator[](std::size_t i) const { return m_folders[i]; }

private:
  IndexedFolder<Entry>& innermost() { return m_folders[m_open.back()]; }

  std::vector<IndexedFolder<Entry>> m_folders;
  std::vector<std::size_t> m_open{0};
};

/// Opens the `IndexedFolder::path` below `root`. Null if it is missing, or is a link.
[[nodiscard]] FolderListing open_listing(int root, std::string_view folder);

/// The paths of what `listing` has besides `names` and `.git`.
[[nodiscard]] Strings unindexed_paths(const FolderListing& listing, std::string_view folder,
                                      std::vector<std::string_view> names);

}  // namespace ci_driver::git
