#pragma once

#include <memory>

#include "ci_driver/app/environment.hpp"
#include "ci_driver/github/event.hpp"
#include "ci_driver/history/baselines.hpp"
#include "ci_driver/history/passes.hpp"
#include "ci_driver/history/recent_runs.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::app {

/// The passes and baselines of earlier runs, in the scopes that this call trusts.
struct Past {
  history::Passes passes;
  history::Baselines baselines;
  std::shared_ptr<history::RecentRuns> recent_runs;  ///< Null outside Actions, and without a token.
};

/// Sets up the record stores, without reading or requesting anything.
[[nodiscard]] Past open_past(const Environment& environment, const matrix::Matrix& matrix,
                             const github::Event& event, const inputs::Services& services);

}  // namespace ci_driver::app
