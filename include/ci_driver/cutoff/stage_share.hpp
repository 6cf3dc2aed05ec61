#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "ci_driver/cutoff/deal.hpp"
#include "ci_driver/cutoff/keyed_stage.hpp"

namespace ci_driver::cutoff {

using TestPasses = std::map<std::string, results::TestPass, std::less<>>;  ///< By test.

/// What one cell is to do of a stage that has `reuse-tests`.
struct StageShare {
  Narrowing narrowing = Narrowing::items;
  std::size_t shard = 1;  ///< As in a `ShardDeal`. Tests that are not listed are dealt by these.
  std::size_t shards = 1;
  TestNames mine = {};      ///< The listed tests that it answers for.
  TestNames others = {};    ///< Those that other shards answer for.
  TestNames unlisted = {};  ///< The other tests that the stage had when it last ran.
  TestNames expected = {};  ///< The listed tests that it had then, under the same `select`.
  TestPasses reusable = {};
  /// What a pull request would reuse, in a tier that reuses nothing.
  TestNames would_reuse = {};
  bool is_settled = false;  ///< No test is left, so its command need not start.
  /// No list can be trusted to name its unlisted tests, so the first shard's tool is given none.
  bool is_whole = false;
  Strings measures = {};  ///< As in a `KeyedStage`.
  // For a plug-in.
  Strings traced = {};
  Strings covered = {};
  std::optional<std::string> keys = {};
};

/// The case that stands for a test that is not run.
[[nodiscard]] results::TestCase carried_case(const std::string& name,
                                             const results::TestPass& pass);
/// Adds that case to `stage`, with the pass's metrics.
void carry(const std::string& name, const results::TestPass& pass, Narrowing narrowing,
           results::StageResult& stage);

/// The result of a stage that is settled.
[[nodiscard]] results::StageResult settled_stage(const StageShare& share);

}  // namespace ci_driver::cutoff
