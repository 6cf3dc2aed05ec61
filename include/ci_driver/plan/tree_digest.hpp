#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/plan/file_table.hpp"
#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::plan {

/// Hears of each file that goes into a group's digest, and of the path that it counts under.
using FileListener = std::function<void(std::size_t group, std::string_view path, const TreeFile&)>;

/// Hashes a tree's files into the groups that cells read. Each kind of call must come in the order
/// of the paths.
class TreeDigest {
public:
  /// `listings`, if given, gets one for each group, with the files that were hashed into it.
  TreeDigest(InputSets& input_sets, std::size_t cell_count,
             std::vector<Listing>* listings = nullptr, FileListener listener = {});

  /// Before the first `add`: returns a table that gets every file.
  [[nodiscard]] std::shared_ptr<const FileTable> keep_files();

  void add(const TreeFile& file);
  /// For a file that was added before: adds it to the groups that hold it only through links.
  void add_through_links(const TreeFile& file);
  /// For a file that git ignores and that `cell` reads.
  void add_ignored(std::size_t cell, const TreeFile& file);

  /// For `Facts::digests`. A group of named files that matches no file gets an empty digest, which
  /// fingerprints leave out. So a word that names no file changes no cache's key. So does a
  /// learnt group whose paths are all declared. Call it once.
  [[nodiscard]] Strings finish();

private:
  /// `holders` are all the groups that hold the file, and `groups` those to add it to. It is hashed
  /// as if it were at `alias`, and listed under its own path, which is the one that a user edits.
  void hash(const TreeFile& file, std::string_view alias, const GroupIds& groups,
            const GroupIds& holders);

  InputSets& m_input_sets;
  std::vector<bool> m_is_read;
  std::vector<std::optional<Hasher>> m_hashers;
  std::vector<Listing>* m_listings;
  FileListener m_listener;
  std::string m_record;
  /// Learnt groups are hashed last, since what is declared depends on all of the links.
  std::shared_ptr<FileTable> m_files;
};

}  // namespace ci_driver::plan
