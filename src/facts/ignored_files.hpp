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

/// Finds the files that cells name and that are in the workspace but not in `tree`. Such a file is
/// no input of a cell that produces it, or whose needs do.
[[nodiscard]] IgnoredInputs find_ignored_inputs(const matrix::Matrix& matrix, const Tree& tree,
                                                plan::InputSets& input_sets);

/// The cell, and all that it needs however indirectly.
[[nodiscard]] std::vector<const matrix::Cell*> with_needs(const matrix::Matrix& matrix,
                                                          std::size_t cell);

}  // namespace ci_driver::facts
