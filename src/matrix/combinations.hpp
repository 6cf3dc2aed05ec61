#pragma once

#include <optional>
#include <vector>

#include "ci_driver/matrix/cell.hpp"

namespace ci_driver::matrix {

inline constexpr std::size_t k_most_cells = 4096;

/// The values of `matrix` for one cell, or for the shards of one.
struct Combination {
  AxisValues values;
  std::size_t naming = 0;        ///< How many of the first values are in the cell's id.
  const Span* origin = nullptr;  ///< The entry of `include` that made it, if one did.
};

/// Every combination of the job's axes after `exclude`, with `include` applied as GitHub does.
/// Nothing if there are too many.
[[nodiscard]] std::optional<std::vector<Combination>> combinations(const Job& job);

}  // namespace ci_driver::matrix
