#pragma once

#include "ci_driver/generate/drift.hpp"

namespace ci_driver::generate {

/// An action whose pin someone, such as Dependabot, changed in a generated file.
struct Bump {
  std::string action;   ///< `OWNER/REPO`
  std::string old_pin;  ///< What followed the `@`, without its comment.
  matrix::Pin pin;

  /// As a line of the matrix's `actions`.
  [[nodiscard]] std::string line() const;
  bool operator==(const Bump& other) const { return line() == other.line(); }
};

[[nodiscard]] std::vector<Bump> find_bumps(const std::vector<Drift>& drifts);

/// The matrix file's text with the new pins, and all else as it was.
[[nodiscard]] std::string adopt(std::string text, const std::vector<Bump>& bumps);

}  // namespace ci_driver::generate
