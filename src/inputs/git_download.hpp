#pragma once

#include "ci_driver/matrix/asset.hpp"
#include "git_program.hpp"

namespace ci_driver::inputs {

/// Makes `repository` a repository whose HEAD is the revision's commit, from the first of `urls`
/// that has it. It has no files checked out. With `lfs`, it has the large files too.
/// Throws a UserError if every server lacks the commit, and otherwise an InfraError.
void download_commit(const GitProgram& git, const Strings& urls, const matrix::Revision& revision,
                     const fs::path& repository);

/// The settings that have git-lfs keep its files in `repository`, and leave none out.
[[nodiscard]] StringMap lfs_settings_for(const fs::path& repository);

}  // namespace ci_driver::inputs
