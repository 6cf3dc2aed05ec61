#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::facts {

/// The change that the sorted paths of `--changed-files` stand for. `found` is what the repository
/// says of it, which may be unknown. A list that is empty or doubtful never makes a smaller plan.
/// Throws a UserError for one that is certainly wrong.
[[nodiscard]] plan::Change listed_change(Strings paths, const fs::path& workspace,
                                         plan::Change found, Strings& warnings);

}  // namespace ci_driver::facts
