#pragma once

#include <cstddef>

#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/git/exact_checkout.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::facts {

/// Whether the work tree, as it is on disk now, has all the files of the snapshot's commit and no
/// others, so that nothing can hide a source from the cell, as a warm `.pyc` or a build folder
/// does. Ignored files and submodules count. ci-driver's own files do not, nor what the cell's
/// needs put there. False when unsure; it never throws. Threads may share the snapshot.
[[nodiscard]] bool is_clean_checkout(const Snapshot& snapshot, const matrix::Matrix& matrix,
                                     std::size_t cell,
                                     git::Compared compared = git::Compared::both);

}  // namespace ci_driver::facts
