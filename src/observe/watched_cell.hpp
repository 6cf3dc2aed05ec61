#pragma once

#include <string>

#include "activity.hpp"
#include "ci_driver/observe/watcher.hpp"
#include "interest.hpp"
#include "scene.hpp"
#include "tally.hpp"
#include "watched_folders.hpp"

namespace ci_driver::observe {

/// The watch of one cell. It takes nothing from the kernel until a command starts.
class WatchedCell final : public Watch {
public:
  WatchedCell(Scene& scene, WatchRequest request);
  ~WatchedCell() override;

  void command_starts(const std::string& script) override;
  void command_ended() override;
  [[nodiscard]] Sighting finish() override;

  /// The scene's mutex must be held.
  void note(const Activity& activity);

private:
  [[nodiscard]] bool has_folders() const { return !m_interest.folders().empty(); }
  void add_new_submodules(OpenedPaths& opened) const;
  void watch_folders();
  void stop_watching();
  void leave_scene();

  Scene& m_scene;
  StringMap m_variables;
  Interest m_interest;
  Tally m_tally;
  WatchedFolders m_folders;
  int m_running_commands = 0;
  std::string m_failure;  ///< Why it has stopped watching early.
};

}  // namespace ci_driver::observe
