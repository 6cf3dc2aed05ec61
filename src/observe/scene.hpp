#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "file_tree.hpp"
#include "git_index.hpp"
#include "shared_watches.hpp"
#include "tally.hpp"

namespace ci_driver::observe {

class WatchedCell;

/// What the cells of a run share. An event does not say when it was raised, so `watches` is drained
/// before every change to `suspects`.
struct Scene {
  Scene(fs::path root, RepositoryFiles files);

  [[nodiscard]] std::shared_ptr<void> begin_own_reading();
  void count_own_readings(int change);

  fs::path workspace;
  FileTree tree;
  GitIndex git;

  std::mutex mutex;  ///< For all that follows, and for what the cells have seen.
  std::vector<WatchedCell*> watching;
  Suspects suspects;
  int own_readings = 0;
  SharedWatches watches;
};

}  // namespace ci_driver::observe
