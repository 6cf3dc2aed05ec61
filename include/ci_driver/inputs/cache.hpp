#pragma once

#include "ci_driver/inputs/placement.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Restores and saves one cache, under one key, in one workspace.
///
/// In Actions, GitHub's own cache carries what no remote has. Only generated steps can reach it, so
/// they save and restore a folder, `cache_staging_path`, which serves here as one more remote.
class Cache {
public:
  Cache(const Services& services, const fs::path& workspace, const matrix::Job& job,
        std::string key);

  [[nodiscard]] const fs::path& path() const { return m_path; }
  [[nodiscard]] const std::string& key() const { return m_key; }
  [[nodiscard]] const Site& site() const { return m_site; }

  /// Whether this machine or the remote has it.
  [[nodiscard]] bool is_stored() const;
  /// Restores it from the nearest place that has it. Gives nothing if none has.
  [[nodiscard]] std::optional<store::RestoredTree> restore() const;

  /// Stores what was built. If it cannot, that is a warning: the build can still be used in place.
  [[nodiscard]] std::optional<store::RestoredTree> save() const;
  /// Whether a whole build with this key lies at the path, perhaps since written into.
  [[nodiscard]] bool is_in_place() const;

  /// Uploads it for other machines. Returns true if it went to the staging folder, which a later
  /// step of the workflow must then save.
  [[nodiscard]] bool publish(const store::RestoredTree& restored) const;

private:
  [[nodiscard]] StringMap notes_for_moving() const;
  void move_here(const StringMap& notes) const;

  const store::Store& m_store;
  bool m_is_workflow_step;
  std::string m_key;
  Site m_site;
  fs::path m_path;
  std::shared_ptr<const store::Remote> m_staging;
};

/// Where a cache's job leaves its build.
[[nodiscard]] Site site_of_cache(const fs::path& workspace, const matrix::Job& job);

}  // namespace ci_driver::inputs
