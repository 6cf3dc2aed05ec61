#pragma once

#include "composition.hpp"

namespace ci_driver::importer {

/// What to keep whole next, so that the matrix passes `check`, generates, and stays within GitHub's
/// limits. Empty if it does. A workflow that is kept whole already is to be left out. Throws a
/// UserError for a fault that is no one job's.
[[nodiscard]] Kept review(const Composition& composition, const Workflows& workflows);

}  // namespace ci_driver::importer
