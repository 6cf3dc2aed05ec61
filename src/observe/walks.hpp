#pragma once

#include <cstddef>
#include <vector>

#include "file_tree.hpp"

// A walk of the whole tree counts for nothing. But `pytest` lists every folder of a small
// repository too, and runs what it finds there. So it takes more to be a walk. It has to
// - list the state folder as well, as `find` and `os.walk` do;
// - or read git's index and keep the root open all the while, as `git status` does;
// - or be ci-driver's own;
// - or leave out none of many folders, as `rg` does.
namespace ci_driver::observe {

/// False for dot-folders and submodules, which some walks leave out.
[[nodiscard]] bool is_in_every_walk(const Folder& folder);
[[nodiscard]] bool has_many_folders(const FileTree& tree);

/// How often a folder was listed.
struct ListingCount {
  std::size_t all = 0;
  std::size_t nested = 0;  ///< After git began, and while a listing of the root was under way.

  void add(bool is_nested) {
    ++all;
    nested += is_nested ? 1 : 0;
  }
  [[nodiscard]] std::size_t apart() const { return all - nested; }
};

struct Listings {
  std::vector<ListingCount> of_folders;
  ListingCount of_state_folder = {};
  std::size_t own_scans = 0;
};

/// For each folder, how many of its listings were no part of a walk. The `witnesses` are the
/// folders whose listing would have been seen.
[[nodiscard]] std::vector<std::size_t> listings_beyond_walks(
    const FileTree& tree, const Listings& listings, const std::vector<FolderId>& witnesses);

}  // namespace ci_driver::observe
