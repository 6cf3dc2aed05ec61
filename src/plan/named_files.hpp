#pragma once

#include <set>
#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::plan {

/// The files that a cell's definition names, and that it therefore reads even if they are ignored.
struct NamedFiles {
  std::set<std::string> paths;  ///< They need not exist.
  std::vector<Patterns> patterns;
};

[[nodiscard]] NamedFiles named_files(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                     matrix::Tier tier);

}  // namespace ci_driver::plan
