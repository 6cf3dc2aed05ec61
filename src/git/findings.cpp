#include "findings.hpp"

#include <algorithm>
#include <functional>
#include <future>
#include <utility>

#include <fmt/core.h>

#include "blob_ids.hpp"
#include "ignore_rules.hpp"

namespace ci_driver::git {
namespace {

Version hash_bytes(std::uint32_t mode, std::string_view bytes) {
  git_oid id;
  check(git_odb_hash(&id, bytes.data(), bytes.size(), GIT_OBJECT_BLOB), "hash a file");
  return {mode, std::string(bytes_of(id))};
}

bool is_in_index(git_index* index, const std::string& path) {
  return git_index_get_bypath(index, path.c_str(), 0) != nullptr;
}

/// The version of anything but a repository. `file` is where `path` is on disk.
std::optional<Version> version_on_disk(git_repository* repository, git_index* index,
                                       const fs::path& file, const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (fs::is_symlink(status)) {
    return hash_bytes(GIT_FILEMODE_LINK, fs::read_symlink(file).native());
  }
  if (fs::is_regular_file(status)) {
    const bool is_executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    return Version{is_executable ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB,
                   blob_id_of(repository, file, path)};
  }
  // Outside a sparse checkout, or a submodule that was never fetched: absent, but not deleted.
  const git_index_entry* entry = git_index_get_bypath(index, path.c_str(), 0);
  if (entry && ((entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE) != 0 ||
                (entry->mode == k_submodule_mode && fs::is_directory(status)))) {
    return Version{entry->mode, std::string(bytes_of(entry->id))};
  }
  return std::nullopt;
}

/// Opens the repository whose root is `folder`, if there is one.
std::optional<Repository> open_inner(const fs::path& folder) {
  std::error_code ignored;
  return !fs::is_symlink(folder, ignored) && fs::exists(folder / ".git", ignored)
             ? Repository::open(folder)
             : std::nullopt;
}

/// Adds what git's status shows to differ from the index in these files and folders.
void add_status(git_repository* repository, Strings places, std::set<std::string>& paths) {
  git_status_options options;
  git_status_options_init(&options, GIT_STATUS_OPTIONS_VERSION);
  options.show = GIT_STATUS_SHOW_WORKDIR_ONLY;
  options.flags = GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS |
                  GIT_STATUS_OPT_DISABLE_PATHSPEC_MATCH;
  std::vector<char*> texts;
  std::ranges::transform(places, std::back_inserter(texts),
                         [](std::string& place) { return place.data(); });
  options.pathspec = {texts.data(), texts.size()};
  const auto list = acquire<Handle<git_status_list, git_status_list_free>>(
      "compare the work tree with HEAD", git_status_list_new, repository, &options);
  for (std::size_t i = 0; i < git_status_list_entrycount(list.get()); ++i) {
    std::string path = git_status_byindex(list.get(), i)->index_to_workdir->new_file.path;
    if (path.ends_with('/')) {  // A repository inside this one.
      path.pop_back();
    }
    paths.insert(std::move(path));
  }
}

/// Like `add_status`, but it also heeds the rules in ignore files that libgit2 drops.
void add_unstaged(git_repository* repository, git_index* index, const Strings& places,
                  std::set<std::string>& paths) {
  if (places.empty()) {  // To libgit2, that would mean everywhere.
    return;
  }
  Negations negations(repository, index);
  // A second look is for what an untracked `.gitignore` brings to light.
  for (bool looks = true; looks; looks = negations.restore_from(paths)) {
    add_status(repository, places, paths);
  }
}

}  // namespace

IndexHandle current_index(const Repository& repository) {
  auto index = acquire<IndexHandle>("read the index", git_repository_index, repository.handle());
  check(git_index_read(index.get(), 0), "read the index");  // The handle may have an older one.
  return index;
}

Recorded read_recorded(const Repository& repository) {
  auto head = repository.commit("HEAD");
  const Repository own = repository.reopen();
  auto files = std::async(std::launch::async, [&repository, id = head ? head->id : ""] {
    return CommittedFiles(repository, id);
  });
  return {own, std::move(head), current_index(own), files.get()};
}

Findings::Findings(const Recorded& recorded, PathMatcher& left_out, std::string within)
    : m_root(fs::canonical(git_repository_workdir(recorded.repository.handle()))),
      m_prefix(recorded.repository.prefix()),
      m_within(std::move(within)),
      m_head(recorded.head ? recorded.head->id : ""),
      m_scan(quick_scan(recorded.repository.handle(), recorded.index.get(), m_prefix)) {
  std::set<std::string> paths = recorded.files.staged_in(recorded.index.get());
  add_unstaged(recorded.repository.handle(), recorded.index.get(), m_scan.doubtful, paths);
  paths.insert(m_scan.overlooked.begin(), m_scan.overlooked.end());
  for (const std::string& full_path : paths) {
    const bool is_tracked = is_in_index(recorded.index.get(), full_path);
    if (const auto path = below_prefix(full_path); path && counts(*path, is_tracked, left_out)) {
      Suspect suspect{is_tracked, recorded.files.find(*path)};
      examine(recorded, *path, left_out, suspect);
      m_suspects.emplace(*path, std::move(suspect));
    }
  }
}

Edits Findings::edits(PathMatcher& left_out) const {
  Edits found;
  for (const auto& [path, suspect] : m_suspects) {
    if (!counts(path, suspect.is_tracked, left_out)) {
      continue;
    }
    auto now = suspect.inner ? suspect.inner->as_submodule(left_out) : suspect.on_disk;
    if (now != suspect.committed) {
      found.emplace(path, std::move(now));
    }
  }
  return found;
}

void Findings::add_new_files(const Repository& repository, PathMatcher& left_out,
                             Strings& files) const {
  for (const std::string& full_path : untracked_now(repository)) {
    const auto path = below_prefix(full_path);
    if (path && !m_suspects.contains(*path) && counts(*path, false, left_out)) {
      files.push_back(m_within + *path);
    }
  }
  for (const auto& [path, suspect] : m_suspects) {
    const auto inner = open_inner(m_root / m_prefix / path);
    if (inner && suspect.inner) {
      suspect.inner->add_new_files(*inner, left_out, files);
    } else if (inner) {  // It has been fetched since.
      scan_inner(*inner, path, left_out)->add_untracked(files);
    }
  }
}

void Findings::add_maybe_changed(const Repository& repository, double time, Strings& files) const {
  const IndexHandle index = current_index(repository);
  const std::set<std::string_view> doubtful(m_scan.doubtful.begin(), m_scan.doubtful.end());
  for (std::size_t i = 0; i < git_index_entrycount(index.get()); ++i) {
    const git_index_entry& entry = *git_index_get_byindex(index.get(), i);
    const double changed = entry.ctime.seconds + (entry.ctime.nanoseconds / 1e9);
    const auto path =
        changed >= time || doubtful.contains(entry.path) ? below_prefix(entry.path) : std::nullopt;
    if (path && !m_suspects.contains(*path)) {
      files.push_back(m_within + *path);
    }
  }
  for (const auto& [path, suspect] : m_suspects) {
    if (const auto inner = suspect.inner ? open_inner(m_root / m_prefix / path) : std::nullopt) {
      suspect.inner->add_maybe_changed(*inner, time, files);
    } else {
      files.push_back(m_within + path);
    }
  }
}

std::optional<std::string> Findings::below_prefix(const std::string& full_path) const {
  return full_path.starts_with(m_prefix) ? std::optional(full_path.substr(m_prefix.size()))
                                         : std::nullopt;
}

bool Findings::counts(const std::string& path, bool is_tracked, PathMatcher& left_out) const {
  return is_tracked || !left_out.any_holds(m_within + path);
}

std::shared_ptr<const Findings> Findings::scan_inner(const Repository& inner,
                                                     const std::string& path,
                                                     PathMatcher& left_out) const {
  return std::make_shared<const Findings>(read_recorded(inner), left_out, m_within + path + "/");
}

void Findings::examine(const Recorded& recorded, const std::string& path, PathMatcher& left_out,
                       Suspect& suspect) const {
  const fs::path file = m_root / (m_prefix + path);
  std::error_code ignored;
  if (fs::weakly_canonical(file.parent_path(), ignored) != file.parent_path()) {
    return;  // A folder above it has become a link, which git does not follow.
  }
  if (const auto inner = open_inner(file)) {
    suspect.inner = scan_inner(*inner, path, left_out);
  } else {
    suspect.on_disk =
        version_on_disk(recorded.repository.handle(), recorded.index.get(), file, m_prefix + path);
  }
}

std::optional<Version> Findings::as_submodule(PathMatcher& left_out) const {
  const Edits own = edits(left_out);
  if (!m_head.empty() && own.empty()) {
    return Version{k_submodule_mode, std::string(bytes_of(parse_id(m_head)))};
  }
  std::string state = m_head;
  for (const auto& [path, version] : own) {
    state += fmt::format("{}{}{:o} {}", path, '\0', version ? version->mode : 0,
                         version ? version->id : "");
  }
  return hash_bytes(k_submodule_mode, state);
}

std::set<std::string> Findings::untracked_now(const Repository& repository) const {
  std::set<std::string> paths;
  Strings places = places_of_new_files(repository.handle(), m_scan);
  if (!places.empty()) {
    const IndexHandle index = current_index(repository);
    const auto is_tracked = std::bind_front(is_in_index, index.get());
    std::erase_if(places, is_tracked);
    add_unstaged(repository.handle(), index.get(), places, paths);
    std::erase_if(paths, is_tracked);
  }
  return paths;
}

void Findings::add_untracked(Strings& files) const {
  for (const auto& [path, suspect] : m_suspects) {
    if (!suspect.is_tracked) {
      files.push_back(m_within + path);
    } else if (suspect.inner) {
      suspect.inner->add_untracked(files);
    }
  }
}

}  // namespace ci_driver::git
