#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "activity.hpp"
#include "event_decoder.hpp"
#include "file_tree.hpp"
#include "inotify.hpp"

namespace ci_driver::observe {

struct Place {
  std::string path;  ///< Absolute.
  Role role;
};

/// The watches of the cells that are under way. They share one inotify instance, so a folder costs
/// one watch however many cells need it. When the last of them leaves, it is closed.
class SharedWatches {
public:
  /// Every other call needs `mutex` to be held, and `on_activity` is called with it.
  SharedWatches(const FileTree& tree, std::mutex& mutex,
                std::function<void(const Activity&)> on_activity);

  /// Throws an InfraError. Otherwise `leave` must follow.
  void join();
  void leave();

  /// Watches the places, and returns 0 for each, or the `errno` of its failure. If no watches are
  /// left, it gives back those that it took and throws an InfraError.
  [[nodiscard]] std::vector<int> add(const std::vector<Place>& places);
  /// Reports all that has happened so far.
  void drain();

private:
  void open();
  int add_one(const Place& place, std::vector<int>& taken);
  void give_back(const std::vector<int>& taken);

  const FileTree& m_tree;
  std::mutex& m_mutex;
  std::function<void(const Activity&)> m_on_activity;
  std::size_t m_members = 0;
  std::optional<EventDecoder> m_decoder;
  std::unique_ptr<Inotify> m_inotify;
  /// Earlier instances. They count against the user's limits until they are closed.
  std::vector<std::unique_ptr<Inotify>> m_closing;
};

}  // namespace ci_driver::observe
