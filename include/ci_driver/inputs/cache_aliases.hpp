#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/inputs/services.hpp"

namespace ci_driver::inputs {

/// Describes a build that opened files which its planned key does not cover.
struct ExtendedKey {
  std::string key;             ///< Covers them too, so later plans arrive at it.
  std::string fingerprint;     ///< The one in `key`.
  OpenedPaths opened = {};     ///< As in the build's `results::Observation`.
  std::string gap = {};        ///< Likewise.
  LearntInputs by_needs = {};  ///< What the builds of the caches that it needs opened.
  std::string path = {};       ///< The cache's own.
  /// A digest of all those paths as they were built from. Empty if one could not be read.
  std::string contents = {};
};

/// Returns `ExtendedKey::contents` for the workspace as it is now.
[[nodiscard]] std::string contents_digest(const fs::path& workspace, const ExtendedKey& extended);

/// Leads from a cache's planned key to the extended one, for those who have only the plan. An alias
/// is an entry without files. It holds only where the opened files are what they were: in a run of
/// the same commit, or in a workspace where they have the same contents.
class CacheAliases {
public:
  /// `staging` is one more remote to look in, or null.
  CacheAliases(const Services& services, fs::path workspace, const std::string& planned_key,
               const std::string& commit, const store::Remote* staging);

  [[nodiscard]] std::optional<ExtendedKey> find() const;
  /// Saves them on this machine, and returns them for uploading.
  [[nodiscard]] std::vector<store::Entry> save(const ExtendedKey& extended) const;

private:
  [[nodiscard]] std::optional<ExtendedKey> first_that_holds(
      const std::vector<store::Entry>& aliases) const;

  const store::Store& m_store;
  fs::path m_workspace;
  Strings m_keys;
  const store::Remote* m_staging;
};

/// Removes the own scope's aliases that this machine has and that name only paths among `opened`,
/// also from a writable remote.
void forget_aliases(const store::Store& store, const OpenedPaths& opened);

/// The key of the alias that holds for every checkout of `commit`.
[[nodiscard]] std::string alias_key(const std::string& planned_key, const std::string& commit);

}  // namespace ci_driver::inputs
