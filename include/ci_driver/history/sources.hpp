#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/github/rest.hpp"
#include "ci_driver/history/recent_runs.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::history {

/// Where one project's history is kept, and for how long.
struct Sources {
  store::Store store;   ///< Gives `CI_DRIVER_HOME`, the scopes and the remote.
  std::string project;  ///< A safe file name that tells it from other projects on this machine.
  std::string matrix_id;
  Duration keep;  ///< `keep-history`
  /// For the artifacts in which gates upload the records that no remote took.
  std::optional<github::Rest> rest = {};
  std::shared_ptr<RecentRuns> recent_runs = {};  ///< Null outside Actions.

  [[nodiscard]] const Scopes& scopes() const { return store.options().scopes; }
};

}  // namespace ci_driver::history
