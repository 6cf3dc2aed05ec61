#include "quick_scan.hpp"

#include <algorithm>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/parallel.hpp"
#include "indexed_folders.hpp"

namespace ci_driver::git {
namespace {

constexpr std::size_t k_most_threads = 8;

IndexedFolders<git_index_entry> folders_of(git_index* index, std::string_view prefix) {
  IndexedFolders<git_index_entry> folders(prefix);
  for (std::size_t i = 0; i < git_index_entrycount(index); ++i) {
    const git_index_entry& entry = *git_index_get_byindex(index, i);
    if (std::string_view(entry.path).starts_with(prefix)) {
      folders.add(entry);
    }
  }
  return folders;
}

bool is_same_time(const git_index_time& recorded, const timespec& time) {
  return recorded.seconds == time.tv_sec && std::cmp_equal(recorded.nanoseconds, time.tv_nsec);
}

/// Compares all but the ctime. A file that was written in the same tick as the index may since have
/// changed unseen.
bool looks_as_recorded(const git_index_entry& entry, const struct stat& status,
                       const timespec& index_written) {
  constexpr mode_t compared = S_IFMT | S_IXUSR;
  const auto short_size = static_cast<std::uint32_t>(status.st_size);  // As the index keeps it.
  const bool has_mode = S_ISLNK(entry.mode)
                            ? S_ISLNK(status.st_mode)
                            : (entry.mode & compared) == (status.st_mode & compared);
  return has_mode && git_index_entry_stage(&entry) == 0 && entry.flags_extended == 0 &&
         entry.file_size == short_size && entry.ino == static_cast<std::uint32_t>(status.st_ino) &&
         is_same_time(entry.mtime, status.st_mtim) &&
         std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec) <
             std::pair(index_written.tv_sec, index_written.tv_nsec);
}

Scan scan_folder(const IndexedFolder<git_index_entry>& folder, int root,
                 const timespec& index_written) {
  const FolderListing listing = open_listing(root, folder.path);
  const int fd = listing ? ::dirfd(listing.get()) : -1;
  Scan found;
  for (const git_index_entry* entry : folder.files) {
    struct stat status{};
    const bool is_there = listing && ::fstatat(fd, entry->path + folder.path.size(), &status,
                                               AT_SYMLINK_NOFOLLOW) == 0;
    const bool is_left_out = (entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE) != 0;
    const bool looks_same = is_there && looks_as_recorded(*entry, status, index_written);
    if (is_there ? looks_same && is_same_time(entry->ctime, status.st_ctim) : is_left_out) {
      continue;
    }
    const bool is_overlooked = looks_same || is_left_out || entry->mode == GIT_FILEMODE_COMMIT ||
                               (entry->flags & GIT_INDEX_ENTRY_VALID) != 0;
    (is_overlooked ? found.overlooked : found.doubtful).emplace_back(entry->path);
  }
  if (!listing) {
    // With only `a` in its list, libgit2 misses `a/b` once it has passed an `a.c`.
    found.doubtful.emplace_back(folder.path.substr(0, folder.path.size() - 1));
    found.doubtful.emplace_back(folder.path);
    return found;
  }
  const FileStamp stamp(status_of(".", fd));
  found.folders.push_back(
      {std::string(folder.path), stamp.has_settled() ? std::optional(stamp) : std::nullopt});
  std::ranges::move(unindexed_paths(listing, folder.path, folder.names),
                    std::back_inserter(found.doubtful));
  return found;
}

}  // namespace

Scan quick_scan(git_repository* repository, git_index* index, const std::string& prefix) {
  struct stat index_file{};
  ::stat(git_index_path(index), &index_file);
  const Fd root = open_folder(git_repository_workdir(repository));
  const auto folders = folders_of(index, prefix);
  std::vector<Scan> by_folder(folders.size());
  in_parallel(folders.size(), std::min(usable_cpus(), k_most_threads), [&](std::size_t i) {
    by_folder[i] = scan_folder(folders[i], root.get(), index_file.st_mtim);
  });
  Scan found;
  for (Scan& scan : by_folder) {
    std::ranges::move(scan.doubtful, std::back_inserter(found.doubtful));
    std::ranges::move(scan.overlooked, std::back_inserter(found.overlooked));
    std::ranges::move(scan.folders, std::back_inserter(found.folders));
  }
  std::ranges::sort(found.folders, {}, &ScannedFolder::path);
  return found;
}

Strings places_of_new_files(git_repository* repository, const Scan& scan) {
  const fs::path workdir = git_repository_workdir(repository);
  const Fd root = open_folder(workdir);
  Strings places = scan.doubtful;
  for (const auto& [folder, stamp] : scan.folders) {
    if (stamp == FileStamp(status_of("./" + folder, root.get()))) {
      continue;
    }
    std::error_code gone;
    for (const fs::directory_entry& child : fs::directory_iterator(workdir / folder, gone)) {
      const std::string path = folder + child.path().filename().native();
      const bool is_scanned =
          std::ranges::binary_search(scan.folders, path + "/", {}, &ScannedFolder::path);
      if (!is_scanned && child.path().filename() != ".git") {
        places.push_back(path);
      }
    }
  }
  return places;
}

}  // namespace ci_driver::git
