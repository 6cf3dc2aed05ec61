#pragma once

#include "cell_setup.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::run {

/// `step` with a copy of each of its recipes' `commit-files` that has the commit alone. The copies
/// are no part of a fingerprint, so how a pin is read can improve without any cache being rebuilt.
/// The result refers to both arguments.
[[nodiscard]] matrix::Step with_plain_commit_files(const matrix::Step& step,
                                                   const CellSetup& setup);

}  // namespace ci_driver::run
