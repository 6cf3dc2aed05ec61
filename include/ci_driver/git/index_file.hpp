#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "ci_driver/base/files.hpp"

namespace ci_driver::git {

/// What the index records of one path. Git keeps only the low 32 bits of each number.
struct IndexEntry {
  struct Time {
    std::uint32_t seconds;
    std::uint32_t nanoseconds;

    [[nodiscard]] static Time of(const timespec& time);
    auto operator<=>(const Time&) const = default;
  };

  /// Whether `status` is as recorded, to the whole second, which is how git compares.
  [[nodiscard]] bool matches(const struct stat& status) const;
  /// Whether the size alone shows an edit. Git records a size of zero when it is in doubt.
  [[nodiscard]] bool differs_in_size(const struct stat& status) const;

  std::string_view path;  ///< From the work tree's root.
  std::string_view id;    ///< The raw bytes.
  Time changed;
  Time modified;
  std::uint32_t inode;
  std::uint32_t mode;
  std::uint32_t user;
  std::uint32_t group;
  std::uint32_t size;
  bool is_assumed_unchanged;  ///< Or outside a sparse checkout: git does not look at it.
  bool is_pending;            ///< In conflict, or only intended to be added.
};

/// Git's index, as it was at one moment. It is read several times faster than by libgit2, which
/// verifies a checksum and fills a hash table. Threads may share it.
class IndexFile {
public:
  /// Throws an InfraError if the file is missing or damaged, or is a split index.
  explicit IndexFile(const fs::path& file);
  IndexFile(const IndexFile&) = delete;
  IndexFile& operator=(const IndexFile&) = delete;
  ~IndexFile() = default;

  /// The entries whose paths start with `prefix`, in the order of their paths.
  [[nodiscard]] std::span<const IndexEntry> below(std::string_view prefix) const;
  [[nodiscard]] const IndexEntry* find(std::string_view path) const;
  [[nodiscard]] IndexEntry::Time written() const { return m_written; }
  /// The raw id of the tree that the entries make up. Empty if git has not noted it.
  [[nodiscard]] std::string_view tree() const { return m_tree; }

private:
  class Reader;
  void read_entry(Reader& reader, std::uint32_t version);
  void read_extensions(Reader& reader);

  IndexEntry::Time m_written;
  std::string m_bytes;
  std::deque<std::string> m_paths;  ///< Only for version 4, which stores them in pieces.
  std::vector<IndexEntry> m_entries;
  std::string_view m_tree;
};

/// The folder that has the index of the work tree at `root`, which may be a submodule or a linked
/// work tree. Nothing if `root` has no `.git`.
[[nodiscard]] std::optional<fs::path> git_folder_of(const fs::path& root);

}  // namespace ci_driver::git
