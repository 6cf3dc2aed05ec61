#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ci_driver/base/pattern.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/git/repository.hpp"

struct git_index;

namespace ci_driver::git {

/// How a work tree differed from HEAD at one moment: its staged, unstaged and untracked changes, in
/// submodules too. Making one looks at every file, so callers share it, and copies are cheap.
/// Threads may share it. Paths are as for the repository. What cannot be read is an InfraError.
class Status {
public:
  /// Scans the work tree, without the untracked paths that `left_out` matches.
  Status(const Repository& repository, const Patterns& left_out);

  [[nodiscard]] const std::optional<Commit>& head() const;
  /// The changes, without the untracked paths that `left_out` matches either. It reads no file.
  [[nodiscard]] Edits edits(const Patterns& left_out = {}) const;
  /// Visits HEAD's files with `edits` applied, in the order of their paths. It reads no file.
  void for_each_file(const Edits& edits, const FileVisitor& visit) const;

  /// Finds the untracked files that have appeared since the scan, and that git does not ignore.
  /// That is much quicker than a new scan, since it reads only the folders that have changed.
  [[nodiscard]] Strings new_files() const;
  /// Lists the files, also in submodules, that may have changed between `time` and the scan. Files
  /// that git ignores do not count. `time` is in seconds since 1970.
  [[nodiscard]] Strings maybe_changed_since(double time) const;

  /// For the module's other classes: lends `use` the repository's index as it is now, which is
  /// parsed again only if it has changed since the scan.
  void with_index(const std::function<void(git_index*)>& use) const;

private:
  struct State;
  std::shared_ptr<const State> m_state;
};

}  // namespace ci_driver::git
