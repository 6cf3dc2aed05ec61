#pragma once

#include <string>

#include "ci_driver/app/project.hpp"
#include "second_checkout.hpp"

namespace ci_driver::app {

/// The checkout in which `bisect` tries commits. It borrows the objects of the user's repository,
/// and writes nothing there.
class BisectCheckout {
public:
  /// Throws a UserError outside a repository, or if another call has this project's.
  explicit BisectCheckout(const Project& project);

  /// Leaves the files of `commit`, and no others but ci-driver's own. Submodules are taken from
  /// those that the user has checked out. Throws an InfraError if one lacks its commit.
  void switch_to(const std::string& commit);
  [[nodiscard]] const fs::path& workspace() const { return m_checkout.workspace(); }

private:
  void check_out(const fs::path& from, const fs::path& to, const std::string& commit) const;

  SecondCheckout m_checkout;
};

}  // namespace ci_driver::app
