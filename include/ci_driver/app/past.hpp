#pragma once

#include <memory>

#include "ci_driver/app/environment.hpp"
#include "ci_driver/github/event.hpp"
#include "ci_driver/history/baselines.hpp"
#include "ci_driver/history/learnt_records.hpp"
#include "ci_driver/history/passes.hpp"
#include "ci_driver/history/recent_runs.hpp"
#include "ci_driver/inputs/services.hpp"

namespace ci_driver::app {

struct Checkout;

/// The passes, baselines and learnt inputs of earlier runs, in the scopes that this call trusts.
struct Past {
  history::Passes passes;
  history::Baselines baselines;
  history::LearntRecords learnt;
  std::shared_ptr<history::RecentRuns> recent_runs;  ///< Null outside Actions, and without a token.
};

/// Sets up the record stores, without reading or requesting any record.
[[nodiscard]] Past open_past(const Environment& environment, const Checkout& checkout,
                             const github::Event& event, const inputs::Services& services);

}  // namespace ci_driver::app
