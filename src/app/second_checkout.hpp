#pragma once

#include <string>
#include <string_view>

#include "ci_driver/app/project.hpp"
#include "ci_driver/base/handle.hpp"

namespace ci_driver::app {

/// Drops the variables that tell git where a repository is. A hook has them, and in another
/// checkout they would lead back to the original.
[[nodiscard]] StringMap without_git_locations(StringMap variables);

/// The place in ci-driver's home where a command has another checkout of a project. It is locked
/// while this exists, and the destructor removes it.
class SecondCheckout {
public:
  /// Throws a UserError outside a repository, or if another call of `command` has the place.
  SecondCheckout(const Project& project, std::string_view command);
  SecondCheckout(const SecondCheckout&) = delete;
  SecondCheckout& operator=(const SecondCheckout&) = delete;
  ~SecondCheckout();

  [[nodiscard]] const fs::path& original_root() const { return m_original_root; }
  [[nodiscard]] const fs::path& root() const { return m_root; }
  [[nodiscard]] const fs::path& workspace() const { return m_workspace; }

  /// Removes all that is there, such as a killed call's checkout.
  void clear() const;

  // These throw an InfraError if git fails.
  /// Makes a repository at `to` that borrows the objects of `from`, and has no files yet.
  void clone(const fs::path& from, const fs::path& to) const;
  void git(const fs::path& folder, Strings arguments) const;
  [[nodiscard]] std::string output_of_git(const fs::path& folder, Strings arguments) const;

private:
  StringMap m_variables;
  fs::path m_original_root;
  fs::path m_folder;
  fs::path m_root;
  fs::path m_workspace;
  Fd m_lock;
};

}  // namespace ci_driver::app
