#pragma once

#include <map>
#include <unordered_set>

#include "ci_driver/inputs/ledger.hpp"

namespace ci_driver::inputs {

/// Where in a workspace a job's outputs, or a cache, lie.
struct Site {
  fs::path workspace;
  std::string maker;  ///< Names its ledger, and the folder for what is set aside.
  Strings places;
  /// Files that git tracks. They are never set aside or claimed.
  const Paths* tracked = nullptr;
  /// A cache replaces whatever is at its path. Outputs instead follow a link that the user put
  /// there, such as one to another disk.
  bool is_cache = false;
  std::string title = {};  ///< For messages: "the outputs of build@cpu".
};

/// Watches a site while a stage or ci-driver writes there. When it ends, even by an error, it
/// enters every new file in the maker's ledger. Only a file that a ledger lists is ever removed.
class Placement {
public:
  struct Clearing {
    bool removes_made = false;  ///< Removes the files that any ledger lists.
    bool sets_aside = false;    ///< Moves the other files away. If not, they stay the user's.
  };

  /// `neighbours` were placed for the same cell, so their files stay. They must outlive
  /// `clear` and `install`.
  explicit Placement(Site site, std::vector<const Placement*> neighbours = {});
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  ~Placement();

  /// Clears the site, and notes which of the files that stay are the user's. Throws an InfraError.
  void clear(const Clearing& clearing);
  /// Removes the untracked files of the maker's own ledger. Call it instead of `clear`.
  void withdraw();
  /// Leaves the site as it is, and notes which files are the user's. Call it instead of `clear`.
  /// Returns false, and takes nothing over, unless every file of the maker's ledger is untouched.
  [[nodiscard]] bool keep();
  /// Takes over from a Placement that has only just ended. Call it instead of `clear`.
  void resume();
  /// Moves the files below `staged` to the same paths in the workspace. With `sets_aside`, a file
  /// that is in the way is set aside, and otherwise replaced.
  void install(const fs::path& staged, bool sets_aside);
  /// Writes the ledger now, in case the process is killed.
  void claim();
  /// Writes the ledger for the last time, so that what is written from now on is the user's.
  void hand_over();

private:
  /// What `clear` found.
  struct Sorted {
    Strings made;              ///< A folder comes after its files.
    Strings made_and_tracked;  ///< As after `git add --all`.
    Strings foreign;           ///< A folder stands for all its files.
    /// The ledger's entries whose files are untouched. Places may overlap, so it is a set.
    std::unordered_set<const Ledger::Stamp*> untouched;
  };

  [[nodiscard]] std::string full(const std::string& path) const;
  [[nodiscard]] bool is_tracked(const std::string& path) const;
  [[nodiscard]] bool is_neighbours(const std::string& path) const;
  [[nodiscard]] bool is_made(const std::string& path, const struct stat& status);
  [[nodiscard]] Strings children_of(const std::string& path) const;
  /// Adds what is at `path` to `sorted`, and returns whether all of it is foreign. With
  /// `joins_folders`, such a folder is listed in place of its files.
  bool sort_out(const std::string& path, bool joins_folders, Sorted& sorted);
  void sort_out_root(const std::string& root, bool joins_folders, Sorted& sorted);
  /// Reads the ledger, and sorts out all the site's places.
  [[nodiscard]] Sorted sort_out_places(bool joins_folders);
  /// Does the same for the places that the ledger has, and the matrix no longer names.
  void sort_out_former_places(Sorted& sorted);
  void remove(const Strings& made) const;
  void set_aside(const Strings& paths) const;
  void merge(const fs::path& staged, const std::string& path, Strings& blocked) const;
  /// Enters the files at `path` that have changed since `not_before`, or were listed already.
  void enter(const std::string& path, std::int64_t not_before, Ledger& ledger) const;

  Site m_site;
  std::vector<const Placement*> m_neighbours;
  Ledger m_ledger;
  std::optional<std::vector<Ledger>> m_other_ledgers;  ///< Read at the first unlisted file.
  Paths m_foreign;                                     ///< What was left in place.
  Paths m_linked_roots;                                ///< The user's links to folders.
  std::int64_t m_cleared = 0;                          ///< When, in nanoseconds since 1970.
  bool m_may_claim = false;  ///< Not until the user's files are known, or gone.
};

}  // namespace ci_driver::inputs
