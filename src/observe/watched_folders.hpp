#pragma once

#include <set>
#include <string>
#include <vector>

#include "activity.hpp"
#include "file_tree.hpp"
#include "interest.hpp"
#include "shared_watches.hpp"

namespace ci_driver::observe {

/// Keeps the folders of one cell watched, and knows where that failed.
class WatchedFolders {
public:
  /// `variables` say where Python keeps its bytecode.
  WatchedFolders(const fs::path& workspace, const FileTree& tree, const Interest& interest,
                 const StringMap& variables, std::vector<fs::path> git_folders);

  /// Adds the watches that are missing, which at first are all. Throws an InfraError if none are
  /// left.
  void extend(SharedWatches& watches);
  void note(const Activity& activity, bool is_running);

  /// The folders whose listing would have been seen.
  [[nodiscard]] std::vector<FolderId> witnesses() const;
  /// Says which folder the cell may have used unseen, or nothing.
  [[nodiscard]] std::string gap() const;

private:
  [[nodiscard]] std::string path_of(FolderId folder) const;
  [[nodiscard]] bool is_there(FolderId folder) const;
  [[nodiscard]] std::vector<Place> missing_places() const;
  void note_failure(const Place& place, int error);

  std::string m_workspace;
  const FileTree& m_tree;
  const Interest& m_interest;
  std::vector<fs::path> m_git_folders;
  Strings m_bytecode_mirrors;  ///< Of the workspace.

  bool m_is_outdated = true;
  std::set<FolderId> m_new_bytecode;
  std::set<FolderId> m_absent;  ///< When it was to be watched.
  std::set<FolderId> m_lost;    ///< While a command ran.
  std::string m_failure;
};

}  // namespace ci_driver::observe
