#pragma once

#include <cstddef>
#include <vector>

#include "ci_driver/cutoff/choice.hpp"
#include "ci_driver/plan/plan.hpp"

// Says what a job's choice comes to for one of its shards.
namespace ci_driver::cutoff {

[[nodiscard]] StageShare share_of_stage(KeyedJob::Stage& stage, StageChoice choice,
                                        const ShardDeal& deal, const results::TestLedger& ledger);

/// The stages of a shard that takes no runner. Where no shard does, the first shows the tests.
[[nodiscard]] std::vector<results::StageResult> stages_cut_off(KeyedJob& job,
                                                               const JobChoice& choice,
                                                               std::size_t shard);

/// Counts the tests that a shard runs and reuses.
[[nodiscard]] plan::Forecast forecast_of(KeyedJob& job, const JobChoice& choice, std::size_t shard);

}  // namespace ci_driver::cutoff
