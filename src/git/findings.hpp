#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/git/repository.hpp"
#include "committed_files.hpp"
#include "library.hpp"
#include "quick_scan.hpp"

namespace ci_driver::git {

/// What a work tree is compared with.
struct Recorded {
  Repository repository;  ///< A handle of its own, which holds the index.
  std::optional<Commit> head;
  IndexHandle index;
  CommittedFiles files;
};

/// Reads HEAD's trees while the index is being parsed, which takes longer.
[[nodiscard]] Recorded read_recorded(const Repository& repository);

/// The index as it is on disk now.
[[nodiscard]] IndexHandle current_index(const Repository& repository);

/// What a scan of one repository found. It keeps no repository open, as there may be hundreds of
/// submodules.
class Findings {
public:
  /// If the repository is a submodule, `within` is the prefix that its paths have in `left_out`.
  Findings(const Recorded& recorded, PathMatcher& left_out, std::string within);
  [[nodiscard]] Edits edits(PathMatcher& left_out) const;
  void add_new_files(const Repository& repository, PathMatcher& left_out, Strings& files) const;

  /// Adds every suspect, and each other file whose time in the index is too late or in doubt.
  void add_maybe_changed(const Repository& repository, double time, Strings& files) const;

private:
  /// A path that may differ from HEAD.
  struct Suspect {
    bool is_tracked;
    std::optional<Version> committed;
    std::optional<Version> on_disk = {};
    std::shared_ptr<const Findings> inner = {};  ///< For a repository, in place of `on_disk`.
  };

  [[nodiscard]] std::optional<std::string> below_prefix(const std::string& full_path) const;
  [[nodiscard]] bool counts(const std::string& path, bool is_tracked, PathMatcher& left_out) const;
  [[nodiscard]] std::shared_ptr<const Findings> scan_inner(const Repository& inner,
                                                           const std::string& path,
                                                           PathMatcher& left_out) const;
  void examine(const Recorded& recorded, const std::string& path, PathMatcher& left_out,
               Suspect& suspect) const;

  /// The repository's version in the one around it: its HEAD or, if it has edits, a hash of HEAD
  /// and the edits.
  [[nodiscard]] std::optional<Version> as_submodule(PathMatcher& left_out) const;

  /// The untracked paths that git does not ignore, from the work tree's root.
  [[nodiscard]] std::set<std::string> untracked_now(const Repository& repository) const;
  void add_untracked(Strings& files) const;

  fs::path m_root;
  std::string m_prefix;
  std::string m_within;
  std::string m_head;  ///< Empty if there is no commit yet.
  Scan m_scan;
  std::map<std::string, Suspect> m_suspects;
};

}  // namespace ci_driver::git
