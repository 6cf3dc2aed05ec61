#pragma once

#include <compare>
#include <string>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// Identifies a test across runs. It stays the same whichever shard the test is assigned to.
struct TestId {
  CellId cell;        ///< Without its shard.
  std::string stage;  ///< From `stage_ids`.
  std::string name;   ///< No two tests of a stage have the same: see `name_apart`.

  auto operator<=>(const TestId&) const = default;
};

/// The name of each stage, numbered where an earlier one has it too: "pytest", "pytest (2)".
[[nodiscard]] Strings stage_ids(const Strings& names);
[[nodiscard]] Strings stage_ids(const std::vector<StageResult>& stages);

/// Where tests have the same name and the same `place`, adds a number to their places: "1 of 3".
void number_twins(std::vector<TestCase>& cases);

/// Makes the names of a stage's tests unique, by appending the `place` to each name that is
/// repeated.
void name_apart(std::vector<TestCase>& cases);

}  // namespace ci_driver::results
