#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/file_stamp.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/git/status.hpp"

namespace ci_driver::git {

/// Lists the files below a folder that are committed or staged, also in submodules, with each
/// submodule's `.git`. It reads git's indexes again only if they have changed. Threads may share
/// it.
class TrackedFiles {
public:
  explicit TrackedFiles(fs::path folder) : m_folder(std::move(folder)) {}

  /// Takes the index from a scan of the same folder, which saves parsing it again.
  void use_index_of(Status status);

  /// Null outside a repository. Throws an InfraError.
  [[nodiscard]] std::shared_ptr<const std::set<std::string>> now();

private:
  struct Snapshot {
    fs::path root;
    std::set<std::string> files = {};
    std::map<fs::path, FileStamp> sources = {};  ///< The files that the list was made from.

    void add_index(const fs::path& repository, const std::string& below, const std::string& prefix,
                   const std::optional<Status>& status = {});
    void add_entries(git_index* index, const fs::path& repository, const std::string& below,
                     const std::string& prefix);
    [[nodiscard]] bool is_current() const;
  };

  fs::path m_folder;
  std::mutex m_mutex;
  std::optional<Status> m_status;
  std::optional<fs::path> m_root_of_status;  ///< A stage may since have run `git init`.
  std::shared_ptr<const Snapshot> m_snapshot;
};

/// The path of HEAD's reflog, to which git adds a line at each commit, switch, reset or stash.
/// Empty outside a repository. Throws an InfraError.
[[nodiscard]] fs::path log_of_head(const fs::path& folder);

}  // namespace ci_driver::git
