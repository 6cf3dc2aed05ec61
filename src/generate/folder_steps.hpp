#pragma once

#include "ci_driver/base/json.hpp"
#include "pieces.hpp"

// Carries lasting folders through GitHub's cache.
namespace ci_driver::generate {

/// The folders that any cell of `job` needs.
[[nodiscard]] matrix::References<matrix::Folder> folders_of(const matrix::Matrix& matrix,
                                                            const matrix::Job& job);

/// Fills in the skeleton's `restore-folders` and `save-folders`.
void insert_folder_steps(Node& job, const matrix::Matrix& matrix,
                         const std::vector<Caller>& callers);

/// Adds to a cell's entry what those steps read as `matrix.cell.folders`, if it needs any.
void add_folder_keys(Json& entry, const matrix::Matrix& matrix, const matrix::Cell& cell);

}  // namespace ci_driver::generate
