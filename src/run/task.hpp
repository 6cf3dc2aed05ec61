#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cell_paths.hpp"
#include "ci_driver/cutoff/stage_share.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::run {

/// Names the file that lists the tests which a command is to run, one to a line.
inline constexpr const char* k_tests_variable = "CI_DRIVER_TESTS";
using cutoff::k_plugins_variable;

/// The only tests that a command is to run.
struct ChosenTests {
  Strings names;
  Strings patterns;  ///< Only a plug-in is given any.
  bool deals_patterns;
};

/// What the matrix's quarantine and the history say of a stage, for all of its commands.
struct StageTerms {
  Strings quarantined;  ///< Patterns of tests.
  bool is_built_in;
  const TestDurations* durations;  ///< Null if none is known.
  const Levels& levels;
  // These tell which of the `levels` are the stage's.
  std::string id;
  std::vector<results::Device> devices;
};

/// One command of a stage, with nothing left to evaluate.
struct Task {
  matrix::Invocation invocation;
  matrix::Limits limits;
  std::string name;   ///< Names its log and other files, and is unique in the cell.
  std::string label;  ///< Its item of `each`, if it has one.
  std::optional<ChosenTests> chosen = {};
  // The next three are set only under `reuse-tests`.
  const cutoff::StageShare* share = nullptr;
  std::optional<Strings> listed = {};  ///< For `CI_DRIVER_TESTS`.
  bool leaves_out_tests = false;
  const StageTerms* terms = nullptr;  ///< Set before it runs.

  /// Whether it runs too few of its tests for their coverage and metrics to mean anything.
  [[nodiscard]] bool is_narrowed() const { return chosen || leaves_out_tests; }
};

/// Whether the patterns in a step's `each` are replaced by the files that they match.
enum class FilePatterns { expanded, kept };

/// The commands that a step comes to in this workspace: one, or one for each item. `stem` names
/// their files. Throws a UserError if an expression fails, or `each` matches nothing.
[[nodiscard]] std::vector<Task> resolve_tasks(const matrix::Step& step,
                                              const expr::Context& context, const CellPaths& paths,
                                              const std::string& stem,
                                              FilePatterns patterns = FilePatterns::expanded);

/// `step` with each of its recipes' `commit-files` replaced by a copy that holds the commit alone.
/// The copies are no part of a fingerprint, so reading such files can improve without any cache
/// being rebuilt. The arguments must outlive the result.
[[nodiscard]] matrix::Step with_plain_commit_files(const matrix::Step& step,
                                                   const expr::Context& context,
                                                   const CellPaths& paths);

/// The stem of a stage's files: `03-unit-tests`.
[[nodiscard]] std::string file_stem(std::size_t number, std::string_view name);

}  // namespace ci_driver::run
