#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver::plan {

struct TreeFile {
  std::string_view path;
  std::uint32_t mode;
  std::string_view id;
  bool is_submodule = false;
  /// Whether a cache's build left it behind, untracked. Such a file counts for a cache only if the
  /// cache's `key` names it.
  bool is_leftover = false;
};

/// A tree's files, for looking them up by path. What it gives lasts until the next `add`.
class FileTable {
public:
  /// Positions in the table.
  struct Range {
    std::size_t first;
    std::size_t end;

    [[nodiscard]] bool empty() const { return first == end; }
  };

  /// Files must come in the order of their paths.
  void add(const TreeFile& file);

  [[nodiscard]] std::size_t size() const { return m_entries.size(); }
  [[nodiscard]] TreeFile operator[](std::size_t position) const;
  /// The files below a folder, at any depth. The root is an empty path.
  [[nodiscard]] Range below(std::string_view folder) const;
  /// The file at `path`, or else the submodule, link or file that stands in place of a folder above
  /// it.
  [[nodiscard]] std::optional<TreeFile> at_or_above(std::string_view path) const;

private:
  struct Entry {
    std::size_t start;
    std::uint32_t path_size;
    std::uint32_t id_size;
    std::uint32_t mode;
    bool is_submodule;
    bool is_leftover;
  };

  [[nodiscard]] std::string_view path_of(const Entry& entry) const;
  [[nodiscard]] std::size_t first_from(std::string_view path) const;

  std::string m_bytes;  ///< Each file's path, then its id.
  std::vector<Entry> m_entries;
};

}  // namespace ci_driver::plan
