#pragma once

#include "ci_driver/history/sources.hpp"
#include "scope_folder.hpp"
#include "wanted_records.hpp"

// Adds the bundles that gates have uploaded to this machine's folder for their scope. Each is
// downloaded once. An error from GitHub is a warning, and without a token these do nothing.

namespace ci_driver::history {

void pull_all_from_artifacts(const Sources& sources, const ScopeFolder& folder);
/// Takes only the last few runs' bundles, and only in Actions.
void pull_recent_from_artifacts(const Sources& sources, const ScopeFolder& folder);

/// Takes bundles, newest first, until it has the records that are wanted or has made its share of
/// requests.
void pull_latest_from_artifacts(const Sources& sources, const ScopeFolder& folder,
                                const WantedRecords& wanted);

}  // namespace ci_driver::history
