#include "ci_driver/observe/watcher.hpp"

#include <utility>

#include "scene.hpp"
#include "watched_cell.hpp"

namespace ci_driver::observe {

Watcher::Watcher(fs::path workspace, RepositoryFiles files)
    : m_scene(std::make_shared<Scene>(std::move(workspace), std::move(files))) {}

const RepositoryFiles& Watcher::files() const {
  return m_scene->tree.files();
}

std::unique_ptr<Watch> Watcher::watch(WatchRequest request) {
  return std::make_unique<WatchedCell>(*m_scene, std::move(request));
}

std::shared_ptr<void> Watcher::begin_own_reading() {
  return m_scene->begin_own_reading();
}

}  // namespace ci_driver::observe
