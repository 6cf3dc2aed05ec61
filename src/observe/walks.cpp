#include "walks.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace ci_driver::observe {
namespace {

constexpr std::ptrdiff_t k_many_folders = 20;
constexpr std::size_t k_any_number = std::numeric_limits<std::size_t>::max();

/// How often a set of folders was gone through. Of no folders, any number is true.
struct Rounds {
  std::size_t through_all = k_any_number;
  /// Through nine in ten, since git leaves out a tracked folder that an ignore rule matches.
  std::size_t through_most = k_any_number;
  std::size_t nested = 0;  ///< Through nine in ten, with the root open.
};

Rounds rounds_through(std::vector<ListingCount> counts) {
  const auto tenth = counts.begin() + (std::ssize(counts) / 10);
  Rounds rounds;
  rounds.through_all = std::ranges::min(counts, {}, &ListingCount::all).all;
  std::ranges::nth_element(counts, tenth, {}, &ListingCount::all);
  rounds.through_most = tenth->all;
  std::ranges::nth_element(counts, tenth, {}, &ListingCount::nested);
  rounds.nested = tenth->nested;
  return rounds;
}

std::map<FolderId, Rounds> rounds_by_repository(const FileTree& tree, const Listings& listings,
                                                const std::vector<FolderId>& witnesses) {
  std::map<FolderId, std::vector<ListingCount>> counts;
  for (const FolderId id : witnesses) {
    if (const Folder& folder = tree.folders()[id]; id != k_root && !folder.is_hidden) {
      counts[folder.repository].push_back(listings.of_folders[id]);
    }
  }
  std::map<FolderId, Rounds> rounds;
  for (const auto& [repository, of_folders] : counts) {
    rounds[repository] = rounds_through(of_folders);
  }
  return rounds;
}

std::size_t excess(std::size_t count, std::size_t explained) {
  return count - std::min(count, explained);
}

}  // namespace

bool is_in_every_walk(const Folder& folder) {
  return !folder.is_hidden && folder.repository == k_root;
}

bool has_many_folders(const FileTree& tree) {
  return std::ranges::count_if(tree.folders(), is_in_every_walk) >= k_many_folders;
}

std::vector<std::size_t> listings_beyond_walks(const FileTree& tree, const Listings& listings,
                                               const std::vector<FolderId>& witnesses) {
  std::map<FolderId, Rounds> rounds = rounds_by_repository(tree, listings, witnesses);
  const Rounds top = rounds[k_root];
  const std::size_t starts = listings.of_folders[k_root].all;
  const ListingCount& state = listings.of_state_folder;

  const std::size_t nested = std::min(starts, top.nested);
  const std::size_t signs = std::max(nested, state.nested) + state.apart() + listings.own_scans;
  const std::size_t proven = std::min({starts, top.through_most, signs});
  const std::size_t walks =
      has_many_folders(tree) ? std::max(proven, std::min(starts, top.through_all)) : proven;

  std::vector<std::size_t> beyond(tree.folders().size());
  for (FolderId id = 0; id < beyond.size(); ++id) {
    const Folder& folder = tree.folders()[id];
    const ListingCount& count = listings.of_folders[id];
    const std::size_t possible = folder.is_hidden ? proven : walks;
    if (folder.repository != k_root) {
      beyond[id] = excess(count.all, std::min(possible, rounds[folder.repository].through_most));
    } else if (id != k_root && nested == walks) {
      // This is exact even for a folder that the walks left out.
      beyond[id] = count.apart() + excess(count.nested, walks);
    } else {
      beyond[id] = excess(count.all, possible);
    }
  }
  return beyond;
}

}  // namespace ci_driver::observe
