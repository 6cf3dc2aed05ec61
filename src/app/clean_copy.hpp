#pragma once

#include "ci_driver/app/project.hpp"
#include "ci_driver/base/handle.hpp"

namespace ci_driver::app {

/// Drops the variables that tell git where a repository is. A hook has them, and in the copy they
/// would lead back to the original.
[[nodiscard]] StringMap without_git_locations(StringMap variables);

/// A second checkout of a project, with the files that git tracks as they are now, and no others.
/// Nothing in it is left from a build, so a cell that runs there opens all its sources. It lies in
/// ci-driver's home, and the destructor removes it.
class CleanCopy {
public:
  /// Throws a UserError outside a repository, or if another call has this project's copy.
  explicit CleanCopy(const Project& project);
  CleanCopy(const CleanCopy&) = delete;
  CleanCopy& operator=(const CleanCopy&) = delete;
  ~CleanCopy();

  /// Makes the copy, in place of any earlier one.
  void renew();
  [[nodiscard]] const fs::path& workspace() const { return m_workspace; }

private:
  void copy_repository(const fs::path& from, const fs::path& to) const;
  void git(const fs::path& folder, Strings arguments) const;
  [[nodiscard]] std::string output_of_git(const fs::path& folder, Strings arguments) const;

  const Project& m_project;
  fs::path m_original_root;
  fs::path m_folder;
  fs::path m_root;
  fs::path m_workspace;
  Fd m_lock;
};

}  // namespace ci_driver::app
