#pragma once

#include "ci_driver/inputs/cache_aliases.hpp"
#include "ci_driver/inputs/placement.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Restores and saves one cache in one workspace. Its key is the planned one, until a build
/// turns out to have opened more than that covers.
///
/// In Actions, GitHub's own cache carries what no remote has. Only generated steps can reach it, so
/// they save and restore a folder, `cache_staging_path`, which serves here as one more remote.
class Cache {
public:
  /// `commit` is the plan's.
  Cache(const Services& services, const fs::path& workspace, const matrix::Job& job,
        std::string planned_key, const std::string& commit);

  [[nodiscard]] const fs::path& path() const { return m_path; }
  [[nodiscard]] const std::string& key() const {
    return m_extended ? m_extended->key : m_planned_key;
  }
  [[nodiscard]] const std::optional<ExtendedKey>& extended() const { return m_extended; }
  [[nodiscard]] const Site& site() const { return m_site; }

  void extend(ExtendedKey extended) { m_extended = std::move(extended); }
  /// Extends its key, if an alias holds here.
  void follow_alias();

  /// Whether this machine or the remote has it. An alias does not count: the cache's cell must then
  /// run, as that records what the build opened.
  [[nodiscard]] bool is_stored() const;
  /// Restores it from the nearest place that has it, or else a build that an alias leads to, which
  /// extends its key. Gives nothing if there is neither.
  [[nodiscard]] std::optional<store::RestoredTree> restore();

  /// Stores what was built. If it cannot, that is a warning: the build can still be used in place.
  [[nodiscard]] std::optional<store::RestoredTree> save() const;
  /// Whether a whole build with this key lies at the path, perhaps since written into.
  [[nodiscard]] bool is_in_place() const;

  /// Uploads it for other machines, with its aliases. Returns true if it went to the staging
  /// folder, which a later step of the workflow must then save. If that step knows only the planned
  /// key, so does the folder: later plans will count on finding that key in it.
  [[nodiscard]] bool publish(const store::RestoredTree& restored, bool step_extends_keys) const;

private:
  [[nodiscard]] std::optional<store::RestoredTree> restore(const std::string& key) const;
  [[nodiscard]] std::vector<store::Entry> save_aliases() const;
  [[nodiscard]] StringMap entry_notes() const;
  void move_here(const StringMap& notes) const;

  const store::Store& m_store;
  bool m_is_workflow_step;
  std::string m_planned_key;
  std::optional<ExtendedKey> m_extended;
  Site m_site;
  fs::path m_path;
  std::shared_ptr<const store::Remote> m_staging;
  CacheAliases m_aliases;
};

/// Where a cache's job leaves its build.
[[nodiscard]] Site site_of_cache(const fs::path& workspace, const matrix::Job& job);

}  // namespace ci_driver::inputs
