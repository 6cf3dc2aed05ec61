#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/cutoff/keyed_job.hpp"
#include "ci_driver/cutoff/stage_share.hpp"
#include "ci_driver/cutoff/standing.hpp"

// Decides which tests run, and on which shards.
namespace ci_driver::cutoff {

/// What is left to do of one stage, over all shards.
struct StageChoice {
  TestPasses reusable = {};
  Strings left = {};        ///< The listed tests that must run.
  TestNames unlisted = {};  ///< As in a `StageShare`.
  /// Why it must start even if no listed test is left, if it must.
  std::optional<std::string> why_it_starts = {};
  bool may_have_unlisted = false;  ///< So every shard may find tests of its own.
  bool is_whole = false;           ///< As in a `StageShare`.

  [[nodiscard]] bool is_settled() const { return left.empty() && !why_it_starts; }
};

/// The newest pass that may stand for a test, or null.
[[nodiscard]] const results::TestPass* standing_pass(KeyedJob::Stage& stage, std::string_view test,
                                                     const results::TestLedger& ledger,
                                                     const Occasion& occasion);

[[nodiscard]] StageChoice choose_tests(KeyedJob::Stage& stage, std::size_t shards,
                                       const results::TestLedger& ledger, const Occasion& occasion);

/// What is left to do of a job.
struct JobChoice {
  std::vector<StageChoice> stages = {};  ///< One for each of the job's.
  /// One for each shard that takes a runner; they are the first ones. Empty if the job is cut off.
  std::vector<ShardDeal> deals = {};
  std::string obstacle = {};  ///< Why it takes a runner, if no test is left.
};

[[nodiscard]] JobChoice choose_for_job(KeyedJob& job, const results::TestLedger& ledger,
                                       const Occasion& occasion);

/// The deal of a shard that has no word from the others: all tests, whatever is left of them.
[[nodiscard]] ShardDeal deal_all(KeyedJob& job, std::size_t shard, std::size_t shards);

}  // namespace ci_driver::cutoff
