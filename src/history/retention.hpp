#pragma once

#include "ci_driver/base/duration.hpp"
#include "scope_folder.hpp"

namespace ci_driver::history {

/// Notes in the folder how long its records are kept, for a collector that has another matrix.
void note_retention(const ScopeFolder& folder, Duration keep);
/// Like `note_retention`, but it never shortens the time. It is for a scope that is only read.
void extend_retention(const ScopeFolder& folder, Duration keep);

}  // namespace ci_driver::history
