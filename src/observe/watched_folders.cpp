#include "watched_folders.hpp"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::observe {
namespace {

bool is_existing_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Under PYTHONPYCACHEPREFIX, Python repeats the absolute path by which it found a module.
Strings bytecode_mirrors(const fs::path& workspace, const StringMap& variables) {
  Strings mirrors;
  if (const std::string prefix = value_or(variables, "PYTHONPYCACHEPREFIX"); !prefix.empty()) {
    std::error_code ignored;
    for (const fs::path& spelling : {workspace, fs::weakly_canonical(workspace, ignored)}) {
      add_unique(mirrors, (workspace / prefix / spelling.relative_path()).native());
    }
  }
  return mirrors;
}

}  // namespace

WatchedFolders::WatchedFolders(const fs::path& workspace, const FileTree& tree,
                               const Interest& interest, const StringMap& variables,
                               std::vector<fs::path> git_folders)
    : m_workspace(workspace),
      m_tree(tree),
      m_interest(interest),
      m_git_folders(std::move(git_folders)),
      m_bytecode_mirrors(bytecode_mirrors(workspace, variables)) {}

std::string WatchedFolders::path_of(FolderId folder) const {
  return fmt::format("{}/{}", m_workspace, m_tree.folders()[folder].path);
}

bool WatchedFolders::is_there(FolderId folder) const {
  return is_existing_folder(path_of(folder));
}

std::vector<Place> WatchedFolders::missing_places() const {
  std::vector<Place> places;
  if (m_is_outdated) {
    for (const fs::path& folder : m_git_folders) {
      places.push_back({folder, {Role::Kind::git}});
    }
    places.push_back({fs::path(m_workspace) / k_state_folder, {Role::Kind::state}});
  }
  // No event tells of a new folder in a mirror.
  Strings mirrors = m_bytecode_mirrors;
  std::erase_if(mirrors, std::not_fn(is_existing_folder));
  for (const FolderId folder : m_interest.folders()) {
    if (m_is_outdated) {
      places.push_back({path_of(folder), {Role::Kind::repository, folder}});
    }
    if (!m_interest.wants_bytecode(folder)) {
      continue;
    }
    const Role role{Role::Kind::bytecode, folder};
    if (m_is_outdated || m_new_bytecode.contains(folder)) {
      places.push_back({fmt::format("{}/{}", path_of(folder), k_bytecode_folder), role});
    }
    for (const std::string& mirror : mirrors) {
      places.push_back({fmt::format("{}/{}", mirror, m_tree.folders()[folder].path), role});
    }
  }
  return places;
}

void WatchedFolders::extend(SharedWatches& watches) {
  const std::vector<Place> places = missing_places();
  m_is_outdated = false;
  m_new_bytecode.clear();
  const std::vector<int> errors = watches.add(places);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (errors[i] != 0) {
      note_failure(places[i], errors[i]);
    }
  }
}

void WatchedFolders::note_failure(const Place& place, int error) {
  const bool is_absent = error == ENOENT || error == ENOTDIR;
  const auto [kind, folder] = place.role;
  if (kind == Role::Kind::repository) {
    m_absent.insert(folder);
  }
  // Without git's folder or the state folder, more is taken for the cell's doing and nothing is
  // missed.
  if (!is_absent && kind != Role::Kind::git && kind != Role::Kind::state &&
      m_interest.needs(folder) && m_failure.empty()) {
    m_failure =
        fmt::format("{}{} cannot be watched: {}",
                    kind == Role::Kind::bytecode ? "the bytecode of " : "the folder ",
                    printable(m_tree.spell_folder(folder)), std::generic_category().message(error));
  }
}

void WatchedFolders::note(const Activity& activity, bool is_running) {
  if (activity.kind == Activity::Kind::made_bytecode_folder) {
    m_new_bytecode.insert(activity.id);
  } else if (activity.kind == Activity::Kind::lost_events) {
    m_is_outdated = true;
  } else if (activity.kind == Activity::Kind::lost_folder && m_interest.needs(activity.id)) {
    m_is_outdated = true;
    if (is_running) {
      m_lost.insert(activity.id);
    }
  }
}

std::vector<FolderId> WatchedFolders::witnesses() const {
  const std::vector<FolderId>& chosen = m_interest.folders();
  std::vector<FolderId> witnesses;
  for (FolderId folder = 0; folder < m_tree.folders().size(); ++folder) {
    // The root's watch hears of the folders in it.
    if (std::ranges::binary_search(chosen, folder)
            ? !m_absent.contains(folder) && !m_lost.contains(folder)
            : m_tree.folders()[folder].parent == k_root && is_there(folder)) {
      witnesses.push_back(folder);
    }
  }
  return witnesses;
}

std::string WatchedFolders::gap() const {
  if (!m_failure.empty()) {
    return m_failure;
  }
  for (const FolderId folder : m_lost) {
    if (is_there(folder)) {
      return fmt::format("the folder {} was replaced while it ran",
                         printable(m_tree.spell_folder(folder)));
    }
  }
  for (const FolderId folder : m_absent) {
    const bool is_topmost = !m_absent.contains(m_tree.folders()[folder].parent);
    if (is_topmost && m_interest.needs(folder) && is_there(folder)) {
      return fmt::format("the folder {} appeared while it ran",
                         printable(m_tree.spell_folder(folder)));
    }
  }
  return {};
}

}  // namespace ci_driver::observe
