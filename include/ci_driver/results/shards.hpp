#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/results/journal.hpp"

// A single shard cannot tell whether its job ran every test, or enough tests. So each shard records
// a Share, and the shares are judged together.
namespace ci_driver::results {

/// Summarises the tests that one command ran in this shard. There is a `deal` only if a recipe
/// divided the tests.
[[nodiscard]] Share share_of(const std::vector<TestCase>& cases, const std::optional<Deal>& deal,
                             std::size_t shards, std::size_t min_tests);

/// A stage whose shards, taken together, did not run the tests that they should have.
struct Shortfall {
  std::size_t stage;  ///< Its position in each result.
  std::string reason;
};

/// Checks that the passing `results`, one for each shard of a job, ran each test exactly once and
/// reached `min-tests`. If some shards are absent, it checks only that the others collected the
/// same tests.
[[nodiscard]] std::optional<Shortfall> judge_shards(const std::vector<const Result*>& results);

}  // namespace ci_driver::results
