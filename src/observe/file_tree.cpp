#include "file_tree.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::observe {
namespace {

/// The kernel's limit for one path.
constexpr int k_most_links = 40;

/// Where the names in a folder start, in the paths below it.
std::size_t start_of_names(const Folder& folder) {
  return folder.path.empty() ? 0 : folder.path.size() + 1;
}

bool is_below(std::string_view path, const Folder& folder) {
  return folder.path.empty() ||
         (path.starts_with(folder.path) && path.substr(folder.path.size()).starts_with('/'));
}

/// `path` with its first link replaced by that link's target, or nothing if it has no link.
std::optional<std::string> follow_first_link(std::string_view path, const StringMap& links) {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    if (const auto link = links.find(path.substr(0, end)); link != links.end()) {
      const bool is_to_root = link->second.empty() || link->second == k_root_folder;
      return is_to_root ? std::string(path.substr(std::min(end + 1, path.size())))
                        : link->second + std::string(path.substr(end));
    }
  }
  return std::nullopt;
}

std::optional<std::string> follow_all_links(std::string path, const StringMap& links) {
  for (int followed = 0; followed <= k_most_links; ++followed) {
    auto next = follow_first_link(path, links);
    if (!next) {
      return path;
    }
    path = std::move(*next);
  }
  return std::nullopt;
}

}  // namespace

FileTree::FileTree(const fs::path& workspace, RepositoryFiles files) : m_files(std::move(files)) {
  find_folders();
  find_submodules(workspace);
  follow_links();
}

std::string_view FileTree::name_of(FileId file) const {
  return std::string_view(path_of(file)).substr(start_of_names(m_folders[folder_of(file)]));
}

std::string FileTree::spell_folder(FolderId folder) const {
  return valid_utf8(folder == k_root ? k_root_folder : m_folders[folder].path);
}

std::optional<FileId> FileTree::find_file(FolderId folder, std::string_view name) const {
  const auto rest = [skipped = start_of_names(m_folders[folder])](std::string_view path) {
    return path.substr(skipped);
  };
  const IdRange range = m_folders[folder].below.files;
  const std::string* all = m_files.paths.data();
  const std::string* found =
      std::ranges::lower_bound(all + range.first, all + range.end, name, {}, rest);
  if (found == all + range.end || rest(*found) != name) {
    return std::nullopt;
  }
  return static_cast<FileId>(found - all);
}

std::optional<FolderId> FileTree::find_folder(std::string_view path) const {
  const auto found = m_folder_ids.find(path);
  return found == m_folder_ids.end() ? std::nullopt : std::optional(found->second);
}

/// The paths are sorted, so those below one folder follow one another.
void FileTree::find_folders() {
  m_folders.push_back({.path = {}});
  FolderId current = k_root;
  const auto leave = [&] {
    m_folders[current].below.files.end = m_folder_of.size();
    m_folders[current].below.folders.end = m_folders.size();
    return std::exchange(current, m_folders[current].parent);
  };
  for (const std::string_view path : m_files.paths) {
    while (!is_below(path, m_folders[current])) {
      leave();
    }
    std::size_t start = start_of_names(m_folders[current]);
    for (std::size_t slash = 0; (slash = path.find('/', start)) != std::string_view::npos;
         start = slash + 1) {
      m_folders.push_back({.path = path.substr(0, slash),
                           .parent = current,
                           .below = {{.first = m_folder_of.size()}, {.first = m_folders.size()}},
                           .is_hidden = m_folders[current].is_hidden || path[start] == '.'});
      current = m_folders.size() - 1;
    }
    m_folder_of.push_back(current);
  }
  while (leave() != k_root) {
  }
  for (FolderId id = 0; id < m_folders.size(); ++id) {
    m_folder_ids.emplace(m_folders[id].path, id);
  }
}

void FileTree::find_submodules(const fs::path& workspace) {
  if (!find_file(k_root, ".gitmodules")) {
    return;
  }
  for (FolderId id = k_root + 1; id < m_folders.size(); ++id) {
    Folder& folder = m_folders[id];
    const std::string marker = workspace.native() + '/' + std::string(folder.path) + "/.git";
    folder.repository = status_of(marker).st_mode != 0 ? id : m_folders[folder.parent].repository;
  }
}

void FileTree::follow_links() {
  for (const auto& entry : m_files.links) {
    const auto link = find_file(k_root, entry.first);
    const auto target = follow_all_links(entry.first, m_files.links);
    if (!link || !target) {
      continue;
    }
    if (const auto folder = find_folder(*target)) {
      m_links[*link] = m_folders[*folder].below;
    } else if (const auto file = find_file(k_root, *target)) {
      m_links[*link] = {.files = {*file, *file + 1}};
    }
  }
}

}  // namespace ci_driver::observe
