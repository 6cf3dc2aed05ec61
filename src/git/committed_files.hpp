#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/git/repository.hpp"
#include "library.hpp"

namespace ci_driver::git {

/// The files of one commit, held in memory so that its trees are inflated only once.
class CommittedFiles {
public:
  /// An empty `commit` has no files.
  CommittedFiles(const Repository& repository, const std::string& commit);

  /// Visits the files with `edits` applied, in the order of their paths.
  void for_each(const Edits& edits, const FileVisitor& visit) const;
  [[nodiscard]] std::optional<Version> find(std::string_view path) const;
  /// The paths at which `index` differs from the commit, relative to the work tree's root.
  [[nodiscard]] std::set<std::string> staged_in(git_index* index) const;

private:
  struct File {
    std::string path;
    std::uint32_t mode;
    git_oid id;
  };

  std::string m_prefix;
  std::vector<File> m_files;
};

}  // namespace ci_driver::git
