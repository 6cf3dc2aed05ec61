#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/plan/name_table.hpp"

namespace ci_driver::plan {

/// Finds the groups that have learnt a path. Its paths are bytes, as in a tree.
class LearntTable {
public:
  /// Gets a learnt file, or `any_file_in` a learnt folder, with the groups that have learnt it.
  using Visitor = std::function<void(std::string_view learnt, const GroupIds&)>;

  void add(const OpenedPaths& opened, std::size_t group);

  /// Visits what was learnt at `path`, and below it: a submodule or a link may stand there.
  void visit_at_or_below(std::string_view path, const Visitor& visit) const;
  /// Visits the learnt files whose place a folder above `path` has taken.
  void visit_above(std::string_view path, const Visitor& visit) const;

  [[nodiscard]] bool has_folders() const { return !m_folders.empty(); }
  /// The groups that have listed a folder. The root is an empty path.
  [[nodiscard]] GroupIds listers_of(std::string_view folder) const;

private:
  using Groups = std::map<std::string, GroupIds, std::less<>>;

  Groups m_files;
  Groups m_folders;
};

/// The path in a tree that `OpenedPaths` spells as `learnt`. The root is an empty path.
[[nodiscard]] std::string path_in_tree(std::string_view learnt);

/// A path that only a pattern for all of a folder's files matches.
[[nodiscard]] std::string any_file_in(std::string_view folder);

}  // namespace ci_driver::plan
