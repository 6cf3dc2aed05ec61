#include "scene.hpp"

#include <utility>

#include "watched_cell.hpp"

namespace ci_driver::observe {

Scene::Scene(fs::path root, RepositoryFiles files)
    : workspace(std::move(root)),
      tree(workspace, std::move(files)),
      git(workspace, [this] { return begin_own_reading(); }),
      watches(tree, mutex, [this](const Activity& activity) {
        for (WatchedCell* cell : watching) {
          cell->note(activity);
        }
      }) {}

std::shared_ptr<void> Scene::begin_own_reading() {
  count_own_readings(1);
  return {this, [](Scene* scene) { scene->count_own_readings(-1); }};
}

void Scene::count_own_readings(int change) {
  const std::scoped_lock lock(mutex);
  watches.drain();
  own_readings += change;
  suspects.is_driver_reading = own_readings > 0;
}

}  // namespace ci_driver::observe
