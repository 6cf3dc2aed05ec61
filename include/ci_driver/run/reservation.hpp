#pragma once

#include <functional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {

/// Whether two paths, which may have wildcards, could name the same file.
[[nodiscard]] bool may_overlap(const std::string& a, const std::string& b);

/// Keeps other processes from clearing or filling some paths of a workspace. It ends with its
/// process.
class Reservation {
public:
  /// Reserves all of `paths` at once, so that no two runs wait for each other. If `env` shows that
  /// a stage in this workspace started this ci-driver, it reserves nothing, since it could wait for
  /// its own parent. `on_wait` is told once of a path that another run has. Throws Interrupted.
  Reservation(const fs::path& workspace, const Strings& paths, const StringMap& env,
              const std::function<void(const std::string& path)>& on_wait);

private:
  std::optional<Fd> m_lock;
};

}  // namespace ci_driver::run
