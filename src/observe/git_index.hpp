#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

// `git status`, `git diff` and `git describe --dirty` open every file for which the index cannot
// vouch: one that was written in the same second as the index, or copied or touched since. Such a
// file is not an input of the command.
namespace ci_driver::observe {

/// The indexes of a workspace and its submodules, as one command found them. Copies are cheap, and
/// threads may share it.
class FoundIndex {
public:
  /// Whether git would open this file only to see that it is unchanged. True if the index could not
  /// be read. The files that git always reads, such as `.gitignore` and `.gitattributes`, are
  /// judged like any other. `path` is from the workspace's root. It opens nothing.
  [[nodiscard]] bool would_git_open(std::string_view path) const;

private:
  friend class GitIndex;
  struct Part;
  std::vector<std::shared_ptr<const Part>> m_parts;  ///< A submodule comes after its parent.
};

/// Keeps the indexes of a workspace and its submodules fresh, so that git opens no unchanged file.
/// It never throws or prints. Threads may share it, and one serves a whole run.
class GitIndex {
public:
  using BeginReading = std::function<std::shared_ptr<void>()>;

  /// Reads nothing yet. Whenever this object opens an index or runs git, which is seldom, it holds
  /// a result of `begin_reading`.
  GitIndex(fs::path workspace, BeginReading begin_reading);
  GitIndex(const GitIndex&) = delete;
  GitIndex& operator=(const GitIndex&) = delete;
  ~GitIndex();

  /// The folders in which the opening of `index` shows that a command used git. They are absolute.
  [[nodiscard]] std::vector<fs::path> folders();

  /// Call it before a command, with the variables that git is to run with. Only for a `script`
  /// that has the word `git` does it wait for new files to be a second old, or do slow work.
  [[nodiscard]] FoundIndex refresh(std::string_view script, const StringMap& variables);

private:
  struct State;
  std::mutex m_mutex;
  std::unique_ptr<State> m_state;
};

}  // namespace ci_driver::observe
