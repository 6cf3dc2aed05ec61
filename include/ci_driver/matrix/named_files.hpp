#pragma once

#include <set>
#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// The files that a cell's definition names, and that it therefore reads even if they are ignored.
struct NamedFiles {
  std::set<std::string> paths;  ///< They need not exist.
  std::vector<Patterns> patterns;
};

/// For a cache, only those of its wheels: its `key` is to list the rest.
[[nodiscard]] NamedFiles named_files(const Matrix& matrix, const Cell& cell, Tier tier);

/// What its commands, variables and Actions steps mention.
[[nodiscard]] NamedFiles mentioned_files(const Matrix& matrix, const Cell& cell, Tier tier);

}  // namespace ci_driver::matrix
