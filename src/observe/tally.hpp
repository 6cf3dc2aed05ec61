#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "activity.hpp"
#include "file_tree.hpp"
#include "interest.hpp"
#include "walks.hpp"

namespace ci_driver::observe {

/// Who may have been behind an activity.
struct Suspects {
  std::vector<const Interest*> cells = {};  ///< Those with a command running.
  bool is_driver_reading = false;
};

/// Works out what one cell used, from the activities while its commands ran. It touches no file.
class Tally {
public:
  using WouldGitOpen = std::function<bool(std::string_view path)>;

  Tally(const FileTree& tree, const Interest& interest);

  /// Call it as a command starts, with the files that git would open only to check them.
  void expect_of_git(WouldGitOpen would_open);
  void note(const Activity& activity, const Suspects& suspects);
  /// Call it whenever no command is left running.
  void settle();
  /// The `witnesses` are the folders whose listing would have been seen.
  [[nodiscard]] Sighting sighting(const std::vector<FolderId>& witnesses) const;

private:
  /// Files or folders that were used. Each has who else may have been the user, as in "it ran
  /// beside water@cpu", or nothing if it was surely this cell.
  using Uses = std::map<std::size_t, std::string>;

  void note_opening(FileId file, const Suspects& suspects);
  void add_opening(FileId file, const std::string& doubt);
  void note_listing(const Activity& activity, const Suspects& suspects);
  [[nodiscard]] bool is_by_git(const Activity& listing) const {
    return m_has_used_git && listing.is_nested;
  }
  [[nodiscard]] Uses listed_folders(const std::vector<FolderId>& witnesses) const;
  [[nodiscard]] Uses opened_with_links(const Uses& listed) const;

  const FileTree& m_tree;
  const Interest& m_interest;
  std::vector<bool> m_is_surely_opened;  ///< The common case has to be quick, or events are lost.
  Uses m_perhaps_opened;
  bool m_has_lost_events = false;

  Listings m_listings;
  Listings m_listings_by_cells;  ///< Those while ci-driver was not reading.
  std::vector<std::size_t>
      m_explained;  ///< For each folder, how many of those a neighbour explains.
  Uses m_other_listers;

  // These hold until `settle`.
  std::vector<WouldGitOpen> m_would_git_open;
  bool m_has_used_git = false;
  Uses m_opened_git_rules;
};

}  // namespace ci_driver::observe
