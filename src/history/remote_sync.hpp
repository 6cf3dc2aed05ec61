#pragma once

#include <string>

#include "ci_driver/history/sources.hpp"
#include "scope_folder.hpp"
#include "wanted_records.hpp"

// Moves a scope's files between this machine and the remote. An error of the remote is a warning,
// and without a remote these do nothing.

namespace ci_driver::history {

/// Uploads a record of `folder`, after those of its `blobs` that the remote lacks. False if it did
/// not arrive, also because a signal or the caller's Deadline cut it short.
[[nodiscard]] bool push_to_remote(const Sources& sources, const ScopeFolder& folder,
                                  const std::string& record, const Strings& blobs);

/// Downloads the records that `folder` lacks. Their blobs stay in the remote until they are needed.
void pull_all_from_remote(const Sources& sources, const ScopeFolder& folder);
/// Downloads only the last few passes of each of `cells`.
void pull_recent_from_remote(const Sources& sources, const ScopeFolder& folder,
                             const Strings& cells);
/// Downloads the latest records that are wanted, and the last few records of runs.
void pull_latest_from_remote(const Sources& sources, const ScopeFolder& folder,
                             WantedRecords wanted);
void pull_blob_from_remote(const Sources& sources, const ScopeFolder& folder,
                           const std::string& blob);

}  // namespace ci_driver::history
