#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/opened_paths.hpp"

/// Sees which of the repository's files a cell opens, and which of its folders it lists.
namespace ci_driver::observe {

/// The files that a change can touch: the tracked ones, also in submodules, and the untracked ones
/// that git does not ignore.
struct RepositoryFiles {
  Strings paths = {};    ///< From the workspace's root, sorted.
  StringMap links = {};  ///< Those that are symbolic links, with their targets from that root.
  Strings absent_submodules = {};  ///< Those that stand for a submodule that is not checked out.
  std::set<std::string, std::less<>> edited = {};  ///< Those that differ from the commit.
  std::string matrix_file = {};                    ///< Empty if it lies elsewhere.
};

struct WatchRequest {
  std::string cell;
  /// For each of `RepositoryFiles::paths`: whether the cell is known to open it, so that it need
  /// not be watched.
  std::vector<bool> is_declared;
  StringMap variables = {};  ///< Those that its commands start with.
};

struct Sighting {
  OpenedPaths opened = {};
  /// Why the cell may have opened more, as a clause: "no inotify watches are left". Empty if not.
  std::string gap = {};
  bool has_walked = false;  ///< A command other than git walked the whole tree.
};

/// Watches one cell. Only what happens while one of its commands runs is taken for its doing.
class Watch {
public:
  Watch() = default;
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  virtual ~Watch() = default;

  // Several commands may run at once, each from its own thread.
  virtual void command_starts(const std::string& script) = 0;
  virtual void command_ended() = 0;
  /// Call it once, after the last command.
  [[nodiscard]] virtual Sighting finish() = 0;
};

struct Scene;

/// Watches the cells of one run. It never throws: what it cannot see is a gap. Threads may share
/// it.
class Watcher {
public:
  Watcher(fs::path workspace, RepositoryFiles files);

  [[nodiscard]] const RepositoryFiles& files() const;
  /// The watch must not outlive this object.
  [[nodiscard]] std::unique_ptr<Watch> watch(WatchRequest request);
  /// Says that ci-driver itself reads the work tree, until the result is destroyed.
  [[nodiscard]] std::shared_ptr<void> begin_own_reading();

private:
  std::shared_ptr<Scene> m_scene;
};

}  // namespace ci_driver::observe
