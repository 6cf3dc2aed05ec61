#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace ci_driver::plan {

/// Positions in `InputSets::groups`.
using GroupIds = std::vector<std::size_t>;

/// Finds the groups of the literal paths that cells' definitions name. Most words of a command name
/// no file, so these paths are kept out of the PathMatcher. A folder that has no named path costs
/// one look-up for all its files.
class NameTable {
public:
  enum class Reach { file, file_or_folder };

  void add(const std::string& path, Reach reach, std::size_t group);

  /// Appends the groups that name `path`, a folder above it, or something below it. The last holds
  /// for a submodule, and for a link that stands where a folder is expected.
  void find(std::string_view path, GroupIds& groups);

  /// Each path that is named in full.
  [[nodiscard]] std::map<std::string, GroupIds> paths() const;

private:
  struct Entry {
    GroupIds itself;
    GroupIds contents;
    GroupIds below;
  };
  struct PathHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
    std::size_t operator()(std::string_view path) const {
      return std::hash<std::string_view>()(path);
    }
  };

  void enter(std::string_view folder);

  std::unordered_map<std::string, Entry, PathHash, std::equal_to<>> m_entries;
  // Paths come in order, so these describe the folder of the last one.
  std::string m_folder;
  GroupIds m_folder_groups;
  bool m_folder_has_names = true;
};

}  // namespace ci_driver::plan
