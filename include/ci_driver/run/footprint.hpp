#pragma once

#include <string>
#include <vector>

#include "ci_driver/plan/plan.hpp"

namespace ci_driver::run {

/// The paths in the workspace that a cell writes or is given. Cells share the workspace, so two
/// that want different files at one path must take turns.
class Footprint {
public:
  Footprint(const matrix::Matrix& matrix, const plan::Plan& plan, std::size_t cell);

  [[nodiscard]] Strings paths() const;
  [[nodiscard]] bool collides_with(const Footprint& other) const;

private:
  struct Claim {
    std::string path;
    std::size_t maker;
  };

  std::vector<Claim> m_claims;
};

}  // namespace ci_driver::run
