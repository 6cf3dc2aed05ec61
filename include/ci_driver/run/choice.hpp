#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/results/result.hpp"

// A Selection is what the user wrote. These types say what that comes to in each cell.
namespace ci_driver::run {

/// What to run of one stage.
struct StageChoice {
  bool is_whole = false;
  std::set<std::string> items = {};  ///< The items of its `each` that run whole.
  /// The own names of tests, by the item of `each` that has them. Those of "" may be in any item.
  std::map<std::string, std::set<std::string>> tests = {};
  /// These are matched as the stage runs: by ci-driver with its items, and by a recipe's plug-in
  /// with its tests.
  Strings patterns = {};
};

/// What to run of a cell that runs only in part.
struct CellChoice {
  std::map<std::size_t, StageChoice> stages = {};  ///< By position among the cell's steps.
  /// The position of the last step that the cell must be prepared for.
  std::size_t goal = 0;
  /// Other shards get the same patterns, so each runs only its share of what they match.
  bool deals_patterns = false;
};

/// A pattern or a failed test that a run is to find.
struct SoughtTest {
  std::string text;
  Strings own_names = {};  ///< The tests that earlier runs showed it to stand for.
};

/// The texts of those of `sought` that no test in `results` answers to.
[[nodiscard]] Strings not_found(const std::vector<SoughtTest>& sought,
                                const std::vector<const results::Result*>& results);

}  // namespace ci_driver::run
