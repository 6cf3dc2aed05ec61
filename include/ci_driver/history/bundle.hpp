#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/history/sources.hpp"

namespace ci_driver::history {

/// Makes a run's bundle: the folder that its gate uploads as one artifact. A cell leaves its record
/// beside its result if no remote took it, and this copies those records from `results` to
/// `folder`. `folder` may already have the records of the run's earlier attempts. Returns the
/// artifact's name without the matrix's id, or nothing if there is nothing to upload.
///
/// Every so often, a branch's bundle is a fold: it also has the bundles of the runs since the last
/// fold, so that a reader needs few requests. Throws an InfraError.
[[nodiscard]] std::optional<std::string> bundle_for_artifact(const Sources& sources,
                                                             const fs::path& results,
                                                             const fs::path& folder);

/// Adds those same records to this machine's history, so that the gate knows its own run's.
void add_records_of_results(const Sources& sources, const fs::path& results);

}  // namespace ci_driver::history
