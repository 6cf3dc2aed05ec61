#include "watched_cell.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::observe {

WatchedCell::WatchedCell(Scene& scene, WatchRequest request)
    : m_scene(scene),
      m_variables(std::move(request.variables)),
      m_interest(scene.tree, std::move(request.cell), std::move(request.is_declared)),
      m_tally(scene.tree, m_interest),
      m_folders(scene.workspace, scene.tree, m_interest, m_variables,
                has_folders() ? scene.git.folders() : std::vector<fs::path>()) {}

WatchedCell::~WatchedCell() {
  leave_scene();
}

void WatchedCell::command_starts(const std::string& script) {
  // It may take a second, and begin a reading of its own.
  const FoundIndex index = has_folders() ? m_scene.git.refresh(script, m_variables) : FoundIndex();
  const std::scoped_lock lock(m_scene.mutex);
  m_scene.watches.drain();
  if (has_folders() && m_failure.empty()) {
    watch_folders();
    m_scene.watches.drain();
  }
  m_tally.expect_of_git([index](std::string_view path) { return index.would_git_open(path); });
  if (m_running_commands++ == 0) {
    m_scene.suspects.cells.push_back(&m_interest);
  }
}

void WatchedCell::command_ended() {
  const std::scoped_lock lock(m_scene.mutex);
  m_scene.watches.drain();
  if (--m_running_commands == 0) {
    std::erase(m_scene.suspects.cells, &m_interest);
    m_tally.settle();
  }
}

Sighting WatchedCell::finish() {
  leave_scene();
  if (!has_folders()) {
    return {};
  }
  Sighting seen = m_tally.sighting(m_folders.witnesses());
  if (std::string gap = m_failure.empty() ? m_folders.gap() : m_failure; !gap.empty()) {
    seen.gap = std::move(gap);
  }
  add_new_submodules(seen.opened);
  return seen;
}

/// No watch was in a submodule that has been checked out during the run, so all of it counts.
void WatchedCell::add_new_submodules(OpenedPaths& opened) const {
  const RepositoryFiles& files = m_scene.tree.files();
  for (const std::string& path : files.absent_submodules) {
    const auto file =
        static_cast<FileId>(std::ranges::lower_bound(files.paths, path) - files.paths.begin());
    if (std::error_code missing;
        !m_interest.declares(file) && fs::exists(m_scene.workspace / path / ".git", missing)) {
      opened.files.insert(valid_utf8(path));
    }
  }
}

void WatchedCell::note(const Activity& activity) {
  m_folders.note(activity, m_running_commands > 0);
  if (m_running_commands > 0) {
    m_tally.note(activity, m_scene.suspects);
  }
}

void WatchedCell::watch_folders() {
  try {
    if (!has(m_scene.watching, this)) {
      m_scene.watches.join();
      m_scene.watching.push_back(this);
    }
    m_folders.extend(m_scene.watches);
  } catch (const InfraError& error) {
    m_failure = error.what();
    stop_watching();
  }
}

void WatchedCell::stop_watching() {
  if (std::erase(m_scene.watching, this) > 0) {
    m_scene.watches.leave();
  }
}

void WatchedCell::leave_scene() {
  const std::scoped_lock lock(m_scene.mutex);
  std::erase(m_scene.suspects.cells, &m_interest);
  stop_watching();
}

}  // namespace ci_driver::observe
