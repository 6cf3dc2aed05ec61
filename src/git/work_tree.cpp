#include <set>

#include "blob_ids.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/git/repository.hpp"
#include "ignore_rules.hpp"
#include "library.hpp"
#include "quick_scan.hpp"

namespace ci_driver::git {
namespace {

Version hash_bytes(std::uint32_t mode, std::string_view bytes) {
  git_oid id;
  check(git_odb_hash(&id, bytes.data(), bytes.size(), GIT_OBJECT_BLOB), "hash a file");
  return {mode, std::string(bytes_of(id))};
}

/// A submodule's version: its HEAD or, if it has edits, a hash of HEAD and the edits. `name` is the
/// submodule's path as `left_out` matches it.
Version submodule_version(const fs::path& folder, PathMatcher& left_out, const std::string& name) {
  const Repository inner = *Repository::open(folder);
  const Edits edits = inner.edits(left_out, name + "/");
  const auto head = inner.commit("HEAD");
  if (head && edits.empty()) {
    return {k_submodule_mode, std::string(bytes_of(parse_id(head->id)))};
  }
  std::string state = head ? head->id : "";
  for (const auto& [path, version] : edits) {
    state += fmt::format("{}{}{:o} {}", path, '\0', version ? version->mode : 0,
                         version ? version->id : "");
  }
  return hash_bytes(k_submodule_mode, state);
}

/// The version of a file in the work tree. `path` is relative to the work tree's root, and `name`
/// is the same path as `left_out` matches it.
std::optional<Version> version_on_disk(git_repository* repository, git_index* index,
                                       const std::string& path, PathMatcher& left_out,
                                       const std::string& name) {
  const fs::path file = fs::canonical(git_repository_workdir(repository)) / path;
  std::error_code ignored;
  if (fs::weakly_canonical(file.parent_path(), ignored) != file.parent_path()) {
    return std::nullopt;  // A folder above it has become a link, which git does not follow.
  }
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (fs::is_symlink(status)) {
    return hash_bytes(GIT_FILEMODE_LINK, fs::read_symlink(file).native());
  }
  if (fs::is_regular_file(status)) {
    const bool is_executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    return Version{is_executable ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB,
                   blob_id_of(repository, file, path)};
  }
  if (fs::exists(file / ".git", ignored)) {
    return submodule_version(file, left_out, name);
  }
  // Outside a sparse checkout, or a submodule that was never fetched: absent, but not deleted.
  const git_index_entry* entry = git_index_get_bypath(index, path.c_str(), 0);
  if (entry && ((entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE) != 0 ||
                (entry->mode == k_submodule_mode && fs::is_directory(status)))) {
    return Version{entry->mode, std::string(bytes_of(entry->id))};
  }
  return std::nullopt;
}

/// Adds what git's status shows for these files and folders; with none, for all.
void add_status(git_repository* repository, git_status_show_t side, Strings places,
                std::set<std::string>& paths) {
  git_status_options options;
  git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION);
  options.show = side;
  options.flags = GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS |
                  GIT_STATUS_OPT_DISABLE_PATHSPEC_MATCH;
  std::vector<char*> texts;
  std::ranges::transform(places, std::back_inserter(texts),
                         [](std::string& place) { return place.data(); });
  options.pathspec = {texts.data(), texts.size()};
  const auto list = acquire<Handle<git_status_list, git_status_list_free>>(
      "compare the work tree with HEAD", git_status_list_new, repository, &options);
  for (std::size_t i = 0; i < git_status_list_entrycount(list.get()); ++i) {
    const git_status_entry* entry = git_status_byindex(list.get(), i);
    std::string path =
        (entry->head_to_index ? entry->head_to_index : entry->index_to_workdir)->new_file.path;
    if (path.ends_with('/')) {  // A repository inside this one.
      path.pop_back();
    }
    paths.insert(std::move(path));
  }
}

/// The paths that may differ from HEAD, from the work tree's root.
std::set<std::string> suspects(git_repository* repository, git_index* index,
                               const std::string& prefix) {
  std::set<std::string> paths;
  add_status(repository, GIT_STATUS_SHOW_INDEX_ONLY, prefix.empty() ? Strings() : Strings{prefix},
             paths);
  const Scan scan = quick_scan(repository, index, prefix);
  if (!scan.doubtful.empty()) {
    Negations negations(repository, index);
    // A second look is for what an untracked `.gitignore` brings to light.
    for (bool looks = true; looks; looks = negations.restore_from(paths)) {
      add_status(repository, GIT_STATUS_SHOW_WORKDIR_ONLY, scan.doubtful, paths);
    }
  }
  paths.insert(scan.overlooked.begin(), scan.overlooked.end());
  return paths;
}

}  // namespace

Edits Repository::edits(PathMatcher& left_out, const std::string& within) const {
  const auto index = acquire<Handle<git_index, git_index_free>>(
      "read the index", git_repository_index, m_handle.get());
  const std::string head = commit("HEAD").value_or(Commit()).id;
  Edits found;
  for (const std::string& full_path : suspects(m_handle.get(), index.get(), m_prefix)) {
    const std::string path = full_path.substr(std::min(m_prefix.size(), full_path.size()));
    const bool is_tracked = git_index_get_bypath(index.get(), full_path.c_str(), 0) != nullptr;
    if (!full_path.starts_with(m_prefix) || (!is_tracked && left_out.any_holds(within + path))) {
      continue;
    }
    if (auto now = version_on_disk(m_handle.get(), index.get(), full_path, left_out, within + path);
        now != version_at(head, path)) {
      found.emplace(path, std::move(now));
    }
  }
  return found;
}

}  // namespace ci_driver::git
