#pragma once

#include "ci_driver/matrix/asset.hpp"
#include "git_program.hpp"

namespace ci_driver::inputs {

/// Checks a revision out in `folder`, which is missing or empty, and uses `download` for scratch.
/// What it makes depends on the revision alone. Its `.git` has the one commit, and no remote.
void make_work_tree(const GitProgram& git, const Strings& urls, const matrix::Revision& revision,
                    const fs::path& folder, const fs::path& download);

}  // namespace ci_driver::inputs
