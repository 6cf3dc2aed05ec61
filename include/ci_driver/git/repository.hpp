#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/base/strings.hpp"

struct git_repository;

namespace ci_driver::git {

inline constexpr std::uint32_t k_link_mode = 0120000;
inline constexpr std::uint32_t k_submodule_mode = 0160000;

struct Commit {
  std::string id;
  Strings parents;  ///< As recorded: in a shallow clone they may not be there.
  std::string message;
};

/// A file's mode and the raw bytes of its object id.
struct Version {
  std::uint32_t mode;
  std::string id;

  bool operator==(const Version&) const = default;
};

using Files = std::map<std::string, Version, std::less<>>;

/// Each path where the work tree differs from HEAD: what is there now, or nothing if it is gone.
using Edits = std::map<std::string, std::optional<Version>, std::less<>>;

/// Paths that differ, each with whether it is a submodule on either side.
using Differences = std::map<std::string, bool, std::less<>>;

using AddedLines =
    std::map<std::string, std::vector<std::pair<std::uint32_t, std::uint32_t>>, std::less<>>;

using FileVisitor =
    std::function<void(std::string_view path, std::uint32_t mode, std::string_view id)>;

/// A git repository, read through libgit2 and never written or fetched into. Paths are relative to
/// the folder that it was opened at, which may be below the work tree's root. What cannot be read
/// is an InfraError.
class Repository {
public:
  /// The root of the work tree that `folder` is in.
  [[nodiscard]] static std::optional<fs::path> find_root(const fs::path& folder);
  /// Nothing if `folder` is in no work tree.
  [[nodiscard]] static std::optional<Repository> open(const fs::path& folder);

  /// Nothing if there is no such commit here.
  [[nodiscard]] std::optional<Commit> commit(const std::string& revision) const;
  /// The branch that a symbolic reference, such as `HEAD`, names; it need have no commit yet.
  [[nodiscard]] std::optional<std::string> branch_of(const std::string& reference) const;
  /// The URL of the remote with this name, or an empty text.
  [[nodiscard]] std::string remote_url(const std::string& name) const;
  /// The one best common ancestor. An InfraError says why it cannot be known for certain.
  [[nodiscard]] std::string merge_base(const std::string& first, const std::string& second) const;
  /// `A..B`, or all of one revision's history; along first parents, oldest first.
  [[nodiscard]] std::vector<Commit> history(const std::string& range) const;

  /// From commit `base` to commit `head` with `edits` laid over it. A rename is its two paths.
  [[nodiscard]] Differences diff(const std::string& base, const std::string& head,
                                 const Edits& edits = {}) const;
  /// For each of `paths` that has any, the first and last line of each stretch that such a diff
  /// adds. A file that was renamed is compared with its old self, as git does.
  [[nodiscard]] AddedLines added_lines(const std::string& base, const std::string& head,
                                       const Edits& edits, const Strings& paths) const;

  /// Every file of a commit (none if it is empty) with `edits` laid over it, in the order of paths.
  void for_each_file(const std::string& commit, const Edits& edits, const FileVisitor& visit) const;
  /// Those of them that are at or below `places`. An empty path is the root.
  [[nodiscard]] Files files_at(const std::string& commit, const Edits& edits,
                               const Strings& places) const;
  /// The bytes of a `Version::id`. Nothing if this clone lacks them.
  [[nodiscard]] std::optional<std::string> read_blob(std::string_view id) const;
  [[nodiscard]] std::optional<Version> version_at(const std::string& commit,
                                                  const std::string& path) const;

  /// Staged, unstaged and untracked, less the untracked paths that `left_out` holds, in submodules
  /// too. For a submodule, `within` is what comes before its paths in `left_out`.
  [[nodiscard]] Edits edits(PathMatcher& left_out, const std::string& within = "") const;

private:
  std::shared_ptr<git_repository> m_handle;
  std::string m_prefix;  ///< From the work tree's root to the folder: empty, or ending in a slash.
};

}  // namespace ci_driver::git
