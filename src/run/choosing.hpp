#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ci_driver/results/last_run.hpp"
#include "ci_driver/run/choice.hpp"
#include "ci_driver/run/selection.hpp"
#include "outline.hpp"

// Decides what a partial Selection comes to. Nothing here reads or runs anything.
namespace ci_driver::run {

/// A cell that the selection may choose from.
struct Candidate {
  std::size_t cell;  ///< Its position in the matrix.
  CellId id;
  std::vector<StepOutline> steps;
  std::optional<results::LastRun> last_run = {};
};

struct Choices {
  std::map<std::size_t, CellChoice> cells = {};
  /// The cells that are known to have what is asked for. The others are only searched.
  std::set<std::size_t> certain = {};
  std::set<std::size_t> whole = {};  ///< Those that failed outside their stages.
  std::vector<SoughtTest> sought = {};
  Strings notes = {};
};

/// For `--stage` alone. Throws a UserError for a name that no candidate has; so do the others.
[[nodiscard]] Choices choose_stages(const std::vector<Candidate>& candidates,
                                    const Selection& selection);
/// For `--test`. A test that earlier runs have shown goes straight to its stage. Any other is
/// sought in each stage that could have it.
[[nodiscard]] Choices choose_tests(const std::vector<Candidate>& candidates,
                                   const Selection& selection);
/// For `--failed`: the failed tests, and the stages that failed with no test to blame.
[[nodiscard]] Choices choose_failures(const std::vector<Candidate>& candidates,
                                      const Selection& selection);
/// For a shell: no stage, but the cell is prepared for the stage that the selection names, or else
/// for its first tests.
[[nodiscard]] Choices choose_visit(const std::vector<Candidate>& candidates,
                                   const Selection& selection);

}  // namespace ci_driver::run
