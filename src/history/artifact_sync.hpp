#pragma once

#include "ci_driver/history/sources.hpp"
#include "scope_folder.hpp"

// Adds the bundles that gates have uploaded to this machine's folder for their scope. Each is
// downloaded once. An error from GitHub is a warning, and without a token these do nothing.

namespace ci_driver::history {

void pull_all_from_artifacts(const Sources& sources, const ScopeFolder& folder);
/// Takes only the last few runs' bundles, and only in Actions.
void pull_recent_from_artifacts(const Sources& sources, const ScopeFolder& folder);

}  // namespace ci_driver::history
