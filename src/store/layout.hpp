#pragma once

#include <functional>

#include "ci_driver/store/index.hpp"

namespace ci_driver::store {

/// The earliest time of modification that a restored file may have, in nanoseconds since 1970.
/// Older times are raised to it.
using TimeFloor = std::optional<std::int64_t>;

[[nodiscard]] inline std::int64_t lifted_time(const Node& node, TimeFloor floor) {
  return std::max(node.modified, floor.value_or(node.modified));
}

/// Moves the times of `files`, in which each is named by its position, from one floor to another.
void set_file_times(const Index& index, const fs::path& files, TimeFloor from, TimeFloor to);

/// Builds a tree in a folder beside its destination, which is untouched until the tree is whole.
/// That folder's name is fixed, so the next try clears what a killed one left.
class Staging {
public:
  explicit Staging(fs::path destination);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// An empty folder on the destination's file system.
  [[nodiscard]] fs::path scratch() const { return m_folder / "files"; }
  /// Whether files in `folder` can be hard-linked into the destination.
  [[nodiscard]] bool can_link_from(const fs::path& folder) const;
  /// Builds the tree from `files`, in which each is named by its position, and puts it in the place
  /// of whatever is at the destination. `floor` is for the folders and links that it makes.
  void install(const Index& index, const fs::path& files, TimeFloor floor = {});

private:
  fs::path m_destination;
  fs::path m_folder;
  Fd m_lock;
};

/// The positions of all the tree's files.
[[nodiscard]] std::vector<std::size_t> files_of(const Index& index);

/// Visits the nodes on a few threads, for work that is one system call a node.
void for_each_node(const Index& index, const std::function<void(const Node&)>& visit);

}  // namespace ci_driver::store
