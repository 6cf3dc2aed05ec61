#pragma once

#include "catalog.hpp"
#include "chunks.hpp"

// The files of a lasting folder, as a job sees them. A tree's *state* is a catalog whose items have
// stamps: a file whose stamp still fits has the item's content.
namespace ci_driver::store {

/// Lists the files, links and empty folders at `root`, without reading any file. A file's `used` is
/// the time of its last access, and its `changed` that of its last change of any kind.
[[nodiscard]] Items scan_items(const fs::path& root);

/// Also removes the folders that this leaves empty.
void remove_item(const fs::path& root, const std::string& path);

/// Removes from the tree all that `state` does not vouch for, or that `wanted` does not have, and
/// all hard links. Returns the paths of the files that stay.
std::set<std::string> prune_tree(const fs::path& root, const Items& state, const Items& wanted);

/// Makes the tree hold `wanted` and nothing else, and unpacks only what it lacks. A file whose blob
/// is damaged is left out. Returns the new state.
[[nodiscard]] Catalog lay_out_tree(const fs::path& root, const Items& state, Catalog wanted,
                                   const BlobSource& source, const Pace& pace);

/// What a job did to a tree.
struct TreeChanges {
  Items state;         ///< Of the tree as it is now.
  Items written = {};  ///< Also what was removed. They have no blobs yet.
  Strings used = {};   ///< The files that were read or touched, and have the same content.
};

[[nodiscard]] TreeChanges find_changes(const fs::path& root, const Items& state, const Pace& pace);

/// Packs these files of the tree into new blobs, and enters those in `catalog`.
void pack_files(const fs::path& root, const Strings& paths, Catalog& catalog, const BlobSink& sink,
                const Pace& pace);

}  // namespace ci_driver::store
