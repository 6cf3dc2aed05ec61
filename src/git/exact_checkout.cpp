#include "ci_driver/git/exact_checkout.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include <dirent.h>

#include "blob_ids.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/git/index_file.hpp"
#include "ci_driver/git/repository.hpp"
#include "indexed_folders.hpp"
#include "library.hpp"

namespace ci_driver::git {
namespace {

constexpr std::size_t k_most_comparing_threads = 8;
// After a copy, the index vouches for no file. Each of these limits is about 0.2 s of hashing.
constexpr std::size_t k_most_files_hashed = 20'000;
constexpr std::size_t k_most_bytes_hashed = 64 * k_mebibyte;

/// Compares one repository's work tree with a commit, by way of its index.
class CheckoutComparison {
public:
  /// `within` is the path from the workspace to `folder`: empty, or ending in a slash.
  CheckoutComparison(const fs::path& folder, std::string within, const Tolerance& tolerance,
                     Compared compared, PathMatcher& extra_files)
      : m_repository(Repository::open(folder).value()),
        m_root(Repository::find_root(folder).value()),
        m_index(fs::path(git_repository_path(m_repository.handle())) / "index"),
        m_within(std::move(within)),
        m_tolerance(tolerance),
        m_compared(compared),
        m_extra_files(extra_files) {}

  [[nodiscard]] bool is_exactly(const std::string& commit) {
    return has_indexed_names() && (m_compared == Compared::names || indexes(commit)) &&
           has_indexed_contents() &&
           std::ranges::all_of(m_submodules,
                               [&](const IndexEntry* entry) { return has_submodule(*entry); });
  }

private:
  [[nodiscard]] std::string from_workspace(std::string_view path) const {
    return m_within + std::string(path.substr(m_repository.prefix().size()));
  }

  /// Whether nothing is staged.
  [[nodiscard]] bool indexes(const std::string& commit) const {
    const git_oid commit_id = parse_id(commit);
    const auto handle = acquire<CommitHandle>("read a commit", git_commit_lookup,
                                              m_repository.handle(), &commit_id);
    if (m_index.tree() == bytes_of(*git_commit_tree_id(handle.get()))) {
      return true;
    }
    const auto entries = m_index.below(m_repository.prefix());
    auto entry = entries.begin();
    bool is_same = true;
    m_repository.for_each_file(
        commit, [&](std::string_view path, std::uint32_t mode, std::string_view id) {
          is_same = is_same && entry != entries.end() && entry->mode == mode && entry->id == id &&
                    entry->path.substr(m_repository.prefix().size()) == path;
          entry += is_same ? 1 : 0;
        });
    return is_same && entry == entries.end();
  }

  /// Also notes the submodules, and the files whose contents are in doubt.
  [[nodiscard]] bool has_indexed_names() {
    const Fd root = open_folder(m_root);
    IndexedFolders<IndexEntry> folders(m_repository.prefix());
    for (const IndexEntry& entry : m_index.below(m_repository.prefix())) {
      folders.add(entry);
    }
    std::atomic<bool> differs = false;
    in_parallel(folders.size(), std::min(usable_cpus(), k_most_comparing_threads),
                [&](std::size_t i) {
                  if (!differs && !is_as_indexed(folders[i], root.get())) {
                    differs = true;
                  }
                });
    return !differs;
  }

  [[nodiscard]] bool is_as_indexed(const IndexedFolder<IndexEntry>& folder, int root) {
    const FolderListing listing = open_listing(root, folder.path);
    if (!listing) {
      return false;
    }
    const auto may_be_there = [&](const std::string& path) {
      const std::scoped_lock lock(m_mutex);
      return is_tolerated(path);
    };
    if (m_compared != Compared::contents &&
        !std::ranges::all_of(unindexed_paths(listing, folder.path, folder.names), may_be_there)) {
      return false;
    }
    return std::ranges::all_of(folder.files, [&](const IndexEntry* entry) {
      if (m_compared == Compared::names && entry->mode != k_submodule_mode) {
        return true;
      }
      const std::string name(entry->path.substr(folder.path.size()));
      return may_be_same(*entry, status_of(name, ::dirfd(listing.get())));
    });
  }

  /// Whether an untracked file is one of the extra files, or a folder has no others.
  [[nodiscard]] bool is_tolerated(const std::string& path) const {
    if (!S_ISDIR(status_of(m_root / path).st_mode)) {
      return m_extra_files.any_holds(from_workspace(path));
    }
    return !m_extra_files.below(from_workspace(path)).all.empty() ||
           std::ranges::all_of(fs::directory_iterator(m_root / path), [&](const auto& child) {
             return is_tolerated(path + "/" + child.path().filename().native());
           });
  }

  [[nodiscard]] bool may_be_same(const IndexEntry& entry, const struct stat& status) {
    const bool is_submodule = entry.mode == k_submodule_mode;
    const mode_t compared = S_ISREG(entry.mode) ? S_IFMT | S_IXUSR : S_IFMT;
    const mode_t expected = is_submodule ? S_IFDIR : entry.mode & compared;
    if (entry.is_pending || (status.st_mode & compared) != expected ||
        (!is_submodule && entry.differs_in_size(status))) {
      return false;
    }
    // A file that was written in the same tick as the index may since have changed unseen.
    if (!is_submodule && entry.matches(status) && entry.modified < m_index.written() &&
        entry.modified == IndexEntry::Time::of(status.st_mtim) &&
        entry.changed == IndexEntry::Time::of(status.st_ctim)) {
      return true;
    }
    const std::scoped_lock lock(m_mutex);
    (is_submodule ? m_submodules : m_doubtful).push_back(&entry);
    m_doubtful_bytes += static_cast<std::size_t>(status.st_size);
    return m_doubtful.size() <= k_most_files_hashed && m_doubtful_bytes <= k_most_bytes_hashed;
  }

  [[nodiscard]] bool has_indexed_contents() const {
    return std::ranges::all_of(m_doubtful, [&](const IndexEntry* entry) {
      const fs::path file = m_root / entry->path;
      git_oid id;
      if (S_ISLNK(entry->mode)) {
        const std::string target = fs::read_symlink(file);
        check(git_odb_hash(&id, target.data(), target.size(), GIT_OBJECT_BLOB), "hash a link");
        return bytes_of(id) == entry->id;
      }
      // Filters, as for line endings, are tried last, since libgit2 reads the index to find them.
      check(git_odb_hashfile(&id, file.c_str(), GIT_OBJECT_BLOB), "hash a file");
      return bytes_of(id) == entry->id ||
             blob_id_of(m_repository.handle(), file, std::string(entry->path)) == entry->id;
    });
  }

  [[nodiscard]] bool has_submodule(const IndexEntry& entry) const {
    const std::string path(entry.path);
    if (!fs::exists(m_root / path / ".git")) {
      return m_tolerance.may_lack_submodule(from_workspace(path)) && is_tolerated(path);
    }
    return CheckoutComparison(m_root / path, from_workspace(path) + "/", m_tolerance, m_compared,
                              m_extra_files)
        .is_exactly(to_hex(entry.id));
  }

  Repository m_repository;
  fs::path m_root;
  IndexFile m_index;
  std::string m_within;
  const Tolerance& m_tolerance;
  Compared m_compared;

  std::mutex m_mutex;  ///< Guards the rest while the folders are compared.
  PathMatcher& m_extra_files;
  std::vector<const IndexEntry*> m_submodules;
  std::vector<const IndexEntry*> m_doubtful;
  std::size_t m_doubtful_bytes = 0;
};

}  // namespace

bool is_exact_checkout(const fs::path& folder, const std::string& commit,
                       const Tolerance& tolerance, Compared compared) {
  PathMatcher extra_files({tolerance.extra_files});
  return Repository::find_root(folder) &&
         CheckoutComparison(folder, "", tolerance, compared, extra_files).is_exactly(commit);
}

}  // namespace ci_driver::git
