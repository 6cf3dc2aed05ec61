#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/files.hpp"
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

/// The paths at which the work tree differs from HEAD, each with its version now, or with nothing
/// if it was deleted.
using Edits = std::map<std::string, std::optional<Version>, std::less<>>;

/// How the two sides differ at a path.
struct Difference {
  bool is_submodule;  ///< On either side.
  bool was_there;
  bool is_there;
};
using Differences = std::map<std::string, Difference, std::less<>>;

using AddedLines =
    std::map<std::string, std::vector<std::pair<std::uint32_t, std::uint32_t>>, std::less<>>;

using FileVisitor =
    std::function<void(std::string_view path, std::uint32_t mode, std::string_view id)>;

/// A git repository, read through libgit2 and never written or fetched into. Paths are relative to
/// the folder that it was opened at, which may be below the work tree's root. What cannot be read
/// is an InfraError.
class Repository {
public:
  /// The root of the work tree that contains `folder`, if any does.
  [[nodiscard]] static std::optional<fs::path> find_root(const fs::path& folder);
  /// Opens the repository that contains `folder`. Returns nothing if there is none.
  [[nodiscard]] static std::optional<Repository> open(const fs::path& folder);

  /// Looks up a revision. Returns nothing if this clone has no such commit.
  [[nodiscard]] std::optional<Commit> commit(const std::string& revision) const;
  /// The branch that a symbolic reference, such as `HEAD`, names; it need have no commit yet.
  [[nodiscard]] std::optional<std::string> branch_of(const std::string& reference) const;
  /// The branch that `origin/HEAD` names, or else `main` or `master`, if there is one.
  [[nodiscard]] std::optional<std::string> default_branch() const;
  /// The URL of the remote with this name, or an empty text.
  [[nodiscard]] std::string remote_url(const std::string& name) const;
  /// The best common ancestor of two commits. Throws an InfraError that says why if it cannot be
  /// known for certain, as in a shallow clone.
  [[nodiscard]] std::string merge_base(const std::string& first, const std::string& second) const;
  /// The commits of `A..B`, or all ancestors of one revision. Follows first parents, and lists the
  /// oldest first.
  [[nodiscard]] std::vector<Commit> history(const std::string& range) const;
  /// The id of a commit, and those of its ancestors along all parents.
  [[nodiscard]] std::set<std::string> ancestry(const std::string& id) const;

  /// The paths that differ between commit `base`, and commit `head` with `edits` applied. A rename
  /// counts as both of its paths.
  [[nodiscard]] Differences diff(const std::string& base, const std::string& head,
                                 const Edits& edits = {}) const;
  /// The lines that the same diff adds to each of `paths`, as ranges from first line to last. A
  /// renamed file is compared with its old version, as git does.
  [[nodiscard]] AddedLines added_lines(const std::string& base, const std::string& head,
                                       const Edits& edits, const Strings& paths) const;

  /// Visits every file of `commit`, in the order of their paths. An empty `commit` has no files.
  void for_each_file(const std::string& commit, const FileVisitor& visit) const;
  /// The files of `commit`, with `edits` applied, that are at or below `places`. An empty path is
  /// the root.
  [[nodiscard]] Files files_at(const std::string& commit, const Edits& edits,
                               const Strings& places) const;
  /// Whether `commit`, with `edits` applied, has any file below `folder`.
  [[nodiscard]] bool has_folder(const std::string& commit, const Edits& edits,
                                const std::string& folder) const;
  /// Reads the blob with a `Version::id`. Returns nothing if this clone lacks it.
  [[nodiscard]] std::optional<std::string> read_blob(std::string_view id) const;
  [[nodiscard]] std::optional<Version> version_at(const std::string& commit,
                                                  const std::string& path) const;

  // These serve the module's other classes.
  [[nodiscard]] git_repository* handle() const { return m_handle.get(); }
  /// The path from the work tree's root to the folder: empty, or ending in a slash.
  [[nodiscard]] const std::string& prefix() const { return m_prefix; }
  /// Opens the repository and its work tree once more, for another thread, since copies share one
  /// handle. Throws an InfraError if it has no work tree.
  [[nodiscard]] Repository reopen() const;

private:
  std::shared_ptr<git_repository> m_handle;
  std::string m_prefix;
};

}  // namespace ci_driver::git
