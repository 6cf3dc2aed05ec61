#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/history/sources.hpp"

// A bundle is an artifact with part of a scope's folder, and a manifest.

namespace ci_driver::history {

enum class BundleKind { run, fold };

/// The artifact's name after the matrix's id.
[[nodiscard]] std::string bundle_name(BundleKind kind, const std::string& scope);
[[nodiscard]] bool is_bundle(const github::Artifact& artifact, const Sources& sources,
                             const std::string& scope);

/// A branch's live bundles that were made after `since`, newest first. Those of forks and of other
/// branches are left out, since anyone can upload an artifact of any name. Throws an InfraError.
[[nodiscard]] std::vector<github::Artifact> list_bundles(const Sources& sources, BundleKind kind,
                                                         const std::string& scope, double since,
                                                         std::size_t most = SIZE_MAX);

/// `folded` are the ids of the bundles whose files `folder` has too.
void write_manifest(const fs::path& folder, const std::vector<std::uint64_t>& folded);

/// Downloads a bundle and adds its files to `folder`. Gives the ids of the bundles that it folds.
/// Throws an InfraError, or a UserError if the bundle is damaged or from a later version.
[[nodiscard]] std::vector<std::uint64_t> import_bundle(const Sources& sources,
                                                       const github::Artifact& artifact,
                                                       const fs::path& folder);

}  // namespace ci_driver::history
