#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/results/journal.hpp"

// No shard can tell whether its job ran all its tests, or enough. Each leaves a Share, and the
// shares are judged together.
namespace ci_driver::results {

/// The share of a command that had these tests. Only a recipe has a `deal`.
[[nodiscard]] Share share_of(const std::vector<TestCase>& cases, const std::optional<Deal>& deal,
                             std::size_t shards, std::size_t min_tests);

/// What a stage's shards, taken together, fall short of.
struct Shortfall {
  std::size_t stage;  ///< Its position in each result.
  std::string reason;
};

/// Checks that the passing `results`, one for each shard of a job, ran each test once and as many
/// as `min-tests` asks. Of some of the shards it can check only that they collected the same tests.
[[nodiscard]] std::optional<Shortfall> judge_shards(const std::vector<const Result*>& results);

}  // namespace ci_driver::results
