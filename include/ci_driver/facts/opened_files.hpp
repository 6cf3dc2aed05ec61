#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/observe/watcher.hpp"

// What observing a cell needs to know of a snapshot, which must have a checkout. These change
// nothing in it, so threads may share it. What cannot be read is an InfraError.
namespace ci_driver::facts {

/// A submodule that is not checked out is listed as one file.
[[nodiscard]] observe::RepositoryFiles repository_files(const Snapshot& snapshot);

/// For each file, whether the matrix makes it an input of the cell or lists it under `not-inputs`.
/// What was learnt does not count.
[[nodiscard]] std::vector<bool> declared_among(const observe::RepositoryFiles& files,
                                               const Snapshot& snapshot,
                                               const matrix::Matrix& matrix, std::size_t cell);

/// The snapshot's files, hashed again for a matrix that differs from its own in what was learnt.
[[nodiscard]] Snapshot rehash(const Snapshot& snapshot, const matrix::Matrix& matrix, Tier tier,
                              const std::optional<std::string>& matrix_file);

/// The digest of the group that the cell would have if it had learnt just these paths. Empty if
/// they are all declared. The snapshot need not have been hashed: its checkout is then read.
[[nodiscard]] std::string digest_of_opened(const Snapshot& snapshot, const matrix::Matrix& matrix,
                                           std::size_t cell, const OpenedPaths& opened, Tier tier,
                                           const std::optional<std::string>& matrix_file);

}  // namespace ci_driver::facts
