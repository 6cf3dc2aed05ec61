#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cell_paths.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::run {

/// Names the file that lists the tests which a command is to run, one to a line.
inline constexpr const char* k_tests_variable = "CI_DRIVER_TESTS";
/// Names the folder in which a command wants the test runners' plug-ins.
inline constexpr const char* k_plugins_variable = "CI_DRIVER_PLUGINS";

/// The only tests that a command is to run.
struct ChosenTests {
  Strings names;
  Strings patterns;  ///< Only a plug-in is given any.
  bool deals_patterns;
};

/// One command of a stage, with nothing left to evaluate.
struct Task {
  matrix::Invocation invocation;
  matrix::Limits limits;
  std::string name;   ///< Names its log and other files, and is unique in the cell.
  std::string label;  ///< Its item of `each`, if it has one.
  std::optional<ChosenTests> chosen = {};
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
