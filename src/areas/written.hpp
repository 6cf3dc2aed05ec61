#pragma once

#include <string>

#include "ci_driver/areas/proposal.hpp"
#include "ci_driver/yaml/node.hpp"

namespace ci_driver::areas {

/// The matrix's file, for what a Matrix does not keep: where things were written.
class WrittenMatrix {
public:
  explicit WrittenMatrix(const matrix::Matrix& matrix);

  /// Whether an expression may read `changed.AREA`.
  [[nodiscard]] bool asks_about(const std::string& area) const;
  /// Fills in the job's `areas` and `overrides`, so that its new areas hold on every platform.
  void place_areas(ProposedJob& job) const;

private:
  std::string m_lower_case;  ///< Empty if no expression reads `changed`.
  yaml::Node m_root;
};

}  // namespace ci_driver::areas
