#pragma once

#include "nodes.hpp"

namespace ci_driver::importer {

/// The platforms of a matrix: one for each pair of runner and container.
class Platforms {
public:
  explicit Platforms(UniqueNames& names) : m_names(names) {}

  /// The name of the platform, which is added if it is new. Throws an Inexact if ci-driver does not
  /// run there.
  [[nodiscard]] std::string name_for(const Node& runs_on, const Node& container,
                                     const std::string& job);
  [[nodiscard]] const Node& all() const { return m_platforms; }
  [[nodiscard]] Node& operator[](const std::string& name) { return m_platforms[name]; }

private:
  UniqueNames& m_names;
  Node m_platforms;
};

/// The labels of a `runs-on`, with its group.
[[nodiscard]] Strings labels_of(const Node& runs_on);

}  // namespace ci_driver::importer
