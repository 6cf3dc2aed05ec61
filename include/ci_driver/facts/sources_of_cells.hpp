#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "ci_driver/cutoff/cell_inputs.hpp"
#include "ci_driver/facts/snapshot.hpp"

namespace ci_driver::facts {

/// The repository's files that these cells' fingerprints cover, one by one. Nothing outside a
/// repository, and if the files are no longer the snapshot's. `snapshot` must outlive the result.
[[nodiscard]] std::optional<cutoff::CellInputs> sources_of_cells(
    const matrix::Matrix& matrix, const Snapshot& snapshot, Tier tier,
    const std::optional<std::string>& matrix_file, const std::vector<std::size_t>& cells);

}  // namespace ci_driver::facts
