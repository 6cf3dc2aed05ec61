#pragma once

#include "second_checkout.hpp"

namespace ci_driver::app {

/// A second checkout of a project, with the files that git tracks as they are now, and no others.
/// Nothing in it is left from a build, so a cell that runs there opens all its sources.
class CleanCopy {
public:
  /// Throws a UserError outside a repository, or if another call has this project's copy.
  explicit CleanCopy(const Project& project) : m_project(project), m_checkout(project, "areas") {}

  /// Makes the copy, in place of any earlier one.
  void renew();
  [[nodiscard]] const fs::path& workspace() const { return m_checkout.workspace(); }

private:
  void copy_repository(const fs::path& from, const fs::path& to) const;

  const Project& m_project;
  SecondCheckout m_checkout;
};

}  // namespace ci_driver::app
