#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/history/sources.hpp"

namespace ci_driver::history {

/// Gathers the records that a run's cells left with their results, because no remote took them,
/// into `folder`, which may have those of the run's earlier attempts. Gives the name under which
/// the gate must upload that folder as an artifact, after the matrix's id; or nothing if there is
/// no such record.
///
/// Every so often, a branch's bundle is a fold: it also has the bundles of the runs since the last
/// fold, so that a reader needs few requests. Throws an InfraError.
[[nodiscard]] std::optional<std::string> bundle_for_artifact(const Sources& sources,
                                                             const fs::path& results,
                                                             const fs::path& folder);

}  // namespace ci_driver::history
