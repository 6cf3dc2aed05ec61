#include "ci_driver/git/tracked_files.hpp"

#include <algorithm>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/git/repository.hpp"
#include "library.hpp"

namespace ci_driver::git {
namespace {

FileStamp stamp_of(const fs::path& file) {
  return FileStamp(status_of(file));
}

}  // namespace

/// Adds the index's paths that start with `below`, with `prefix` in its place. Each source is
/// stamped before it is read, so that a change in between is noticed the next time.
void TrackedFiles::Snapshot::add_index(const fs::path& repository, const std::string& below,
                                       const std::string& prefix,
                                       const std::optional<Status>& status) {
  const auto handle = acquire<Handle<git_repository, git_repository_free>>(
      "open " + repository.string(), git_repository_open, repository.c_str());
  const fs::path index_file = fs::path(git_repository_path(handle.get())) / "index";
  sources.emplace(index_file, stamp_of(index_file));
  const auto add = [&](git_index* index) { add_entries(index, repository, below, prefix); };
  if (status) {
    status->with_index(add);
  } else {
    add(acquire<IndexHandle>("read the index", git_repository_index, handle.get()).get());
  }
}

void TrackedFiles::Snapshot::add_entries(git_index* index, const fs::path& repository,
                                         const std::string& below, const std::string& prefix) {
  for (std::size_t i = 0; i < git_index_entrycount(index); ++i) {
    const git_index_entry& entry = *git_index_get_byindex(index, i);
    const std::string_view path = entry.path;
    if (!path.starts_with(below)) {
      continue;
    }
    const std::string name = prefix + std::string(path.substr(below.size()));
    if (entry.mode == k_submodule_mode) {
      const fs::path dot_git = repository / path / ".git";
      sources.emplace(dot_git, stamp_of(dot_git));
      if (fs::exists(dot_git)) {
        files.insert(name + "/.git");
        add_index(repository / path, "", name + "/");
        continue;
      }
    }
    files.insert(files.end(), name);
  }
}

bool TrackedFiles::Snapshot::is_current() const {
  return std::ranges::all_of(
      sources, [](const auto& source) { return stamp_of(source.first) == source.second; });
}

void TrackedFiles::use_index_of(Status status) {
  const std::scoped_lock lock(m_mutex);
  m_status = std::move(status);
  m_root_of_status = Repository::find_root(m_folder);
}

std::shared_ptr<const std::set<std::string>> TrackedFiles::now() {
  const auto root = Repository::find_root(m_folder);
  if (!root) {
    return nullptr;
  }
  start_library();
  const std::scoped_lock lock(m_mutex);
  if (!m_snapshot || m_snapshot->root != *root || !m_snapshot->is_current()) {
    const std::string below = fs::relative(m_folder, *root);
    Snapshot snapshot{*root};
    snapshot.add_index(*root, below == "." ? "" : below + "/", "",
                       root == m_root_of_status ? m_status : std::nullopt);
    m_snapshot = std::make_shared<const Snapshot>(std::move(snapshot));
  }
  return {m_snapshot, &m_snapshot->files};
}

fs::path log_of_head(const fs::path& folder) {
  const auto root = Repository::find_root(folder);
  if (!root) {
    return {};
  }
  start_library();
  const auto repository = acquire<Handle<git_repository, git_repository_free>>(
      "open " + root->string(), git_repository_open, root->c_str());
  return fs::path(git_repository_path(repository.get())) / "logs/HEAD";
}

}  // namespace ci_driver::git
