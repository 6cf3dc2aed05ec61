#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ci_driver/observe/watcher.hpp"

namespace ci_driver::observe {

using FileId = std::size_t;    ///< A position in `RepositoryFiles::paths`.
using FolderId = std::size_t;  ///< A position in `FileTree::folders`.

inline constexpr FolderId k_root = 0;

struct IdRange {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
};

/// A file, or a folder with all that is below it.
struct Subtree {
  IdRange files = {};
  IdRange folders = {};
};

struct Folder {
  std::string_view path;  ///< Empty for the root.
  FolderId parent = k_root;
  Subtree below = {};
  bool is_hidden = false;        ///< Whether a name in its path starts with a dot.
  FolderId repository = k_root;  ///< The root, or that of the submodule which it is in.
};

/// The repository's files and the folders that hold them, by number.
class FileTree {
public:
  /// It looks at the workspace only to tell which folders are submodules.
  FileTree(const fs::path& workspace, RepositoryFiles files);
  FileTree(const FileTree&) = delete;
  FileTree& operator=(const FileTree&) = delete;

  [[nodiscard]] const RepositoryFiles& files() const { return m_files; }
  [[nodiscard]] const std::string& path_of(FileId file) const { return m_files.paths[file]; }
  [[nodiscard]] std::string_view name_of(FileId file) const;
  [[nodiscard]] FolderId folder_of(FileId file) const { return m_folder_of[file]; }
  /// Each comes before those below it.
  [[nodiscard]] const std::vector<Folder>& folders() const { return m_folders; }
  /// As `OpenedPaths` spells it.
  [[nodiscard]] std::string spell_folder(FolderId folder) const;
  /// Where each symbolic link leads in the end, unless that is nothing of the repository.
  [[nodiscard]] const std::map<FileId, Subtree>& links() const { return m_links; }

  [[nodiscard]] std::optional<FileId> find_file(FolderId folder, std::string_view name) const;
  [[nodiscard]] std::optional<FolderId> find_folder(std::string_view path) const;

private:
  void find_folders();
  void find_submodules(const fs::path& workspace);
  void follow_links();

  RepositoryFiles m_files;
  std::vector<Folder> m_folders;
  std::vector<FolderId> m_folder_of;
  std::unordered_map<std::string_view, FolderId> m_folder_ids;
  std::map<FileId, Subtree> m_links;
};

}  // namespace ci_driver::observe
