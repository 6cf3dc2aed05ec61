#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "ci_driver/core/expectations.hpp"

namespace ci_driver::cutoff {

using TestNames = std::set<std::string, std::less<>>;

/// The listed tests that one shard answers for, by running or reusing them. All shards of a run
/// must have their deals from one decision, as what is left to run changes while they do.
struct ShardDeal {
  std::size_t shard = 1;                        ///< Its number among the shards that run.
  std::size_t shards = 1;                       ///< How many of them run.
  std::map<std::string, TestNames> tests = {};  ///< By the stage's id.
};

inline constexpr std::string_view k_deal_file = "deal.json";

/// `key` is the second key of the shard that it is for.
[[nodiscard]] std::string to_json(const ShardDeal& deal, std::string_view key);
/// Throws a UserError if it is damaged, or for another key.
[[nodiscard]] ShardDeal deal_from_json(std::string_view bytes, std::string_view key);

/// The shard of each test, counted from 0. The longest test goes first, to the shard that has least
/// so far. Those of unknown duration are then dealt round, from the lightest shard on. `deal` in
/// templates/plugins/ci_driver_journal.py does the same for the tests that a tool collects.
[[nodiscard]] std::vector<std::size_t> deal_by_time(const Strings& tests,
                                                    const TestDurations& durations,
                                                    std::size_t shards);

}  // namespace ci_driver::cutoff
