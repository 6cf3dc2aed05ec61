#pragma once

#include <set>

#include "ci_driver/base/hash.hpp"
#include "pip_settings.hpp"

namespace ci_driver::inputs {

/// Hashes everything on this machine that decides what pip installs.
class PipInputs {
public:
  PipInputs(fs::path workspace, fs::path home)
      : m_workspace(std::move(workspace)), m_home(std::move(home)) {}

  void add(std::string_view name, std::string_view value) { m_hash.add(name, value); }
  /// Adds a setting, with the files and folders that it names.
  void add_setting(const PipSetting& setting);
  /// Adds a requirement: a name with versions, a path or a URL.
  void add_package(const std::string& package);
  /// Adds a requirements file, the files that it includes, and the folders that it links to.
  void add_requirements(const std::string& file) { add_requirements(file, m_workspace); }

  /// Gives nothing if pip takes anything from a path or a repository, which may change unseen.
  [[nodiscard]] std::optional<std::string> digest() const {
    return m_is_complete ? std::optional(m_hash.hex()) : std::nullopt;
  }
  /// Covers the names of such paths and repositories, but not what they hold.
  [[nodiscard]] std::string partial_digest() const { return m_hash.hex(); }

private:
  [[nodiscard]] fs::path locate(const std::string& place, const fs::path& from) const;
  void add_requirements(const std::string& place, const fs::path& from);
  void add_links(const std::string& place, const fs::path& from);
  void add_index(const std::string& place);

  fs::path m_workspace;
  fs::path m_home;
  Hasher m_hash;
  std::set<fs::path> m_including;  ///< The requirements files on the way to the present one.
  bool m_is_complete = true;       ///< Whether the hash covers all that pip may read.
};

}  // namespace ci_driver::inputs
