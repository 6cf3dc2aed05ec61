#pragma once

#include <map>
#include <string>
#include <vector>

#include "tree.hpp"

namespace ci_driver::facts {

struct IgnoredInput {
  std::string id;                    ///< Changes whenever the file does.
  std::vector<std::size_t> readers;  ///< Cells.
};

using IgnoredInputs = std::map<std::string, IgnoredInput>;

/// The files in the workspace, but not in `tree`, that cells name. One is no input of a cell that
/// has it among its own products or those of its needs.
[[nodiscard]] IgnoredInputs find_ignored_inputs(const matrix::Matrix& matrix, const Tree& tree,
                                                plan::InputSets& input_sets);

/// The cell, and all that it needs however indirectly.
[[nodiscard]] std::vector<const matrix::Cell*> with_needs(const matrix::Matrix& matrix,
                                                          std::size_t cell);

}  // namespace ci_driver::facts
