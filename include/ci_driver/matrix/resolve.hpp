#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// An expression whose value is not known until the cell runs, so that only its source and what it
/// reads can stand for it.
struct Unknown {
  std::string source;
  Strings reads;  ///< The value of each of its references, as JSON.
};

/// What a step runs for one item of its `each`.
struct ResolvedCommand {
  std::string label;
  Invocation invocation;  ///< With a stand-in for each value that is unknown.
  std::vector<Unknown> unknowns = {};
  /// The values of its texts if an unknown expression takes another branch than it does with the
  /// stand-in.
  Strings alternatives = {};
};

/// A step that may run, evaluated as far as its context allows.
struct ResolvedStep {
  expr::Truth after_success;
  expr::Truth after_failure;
  Limits limits;
  Strings names = {};
  std::vector<EachList> lists = {};
  std::vector<Unknown> unknowns = {};  ///< In its `if` and `each`.
  Strings alternatives = {};           ///< Other entries that its `each` may have.
  std::vector<ResolvedCommand> commands = {};
  bool prepares = false;
  std::optional<TestReuse> test_reuse = {};
  Strings sources = {};  ///< As in `ResolvedCell`.
};

/// A cell's variables and steps.
struct ResolvedCell {
  StringMap env;
  std::vector<Unknown> unknowns;  ///< In its variables.
  Strings alternatives;           ///< Other values that they may have.
  /// Without those that are certain not to run. One whose condition is unknown is among them.
  std::vector<ResolvedStep> steps;
  /// Where a cell reads late values, which have no stand-ins: its texts as they are written.
  Strings sources = {};
};

/// Evaluates a cell's variables and steps as far as `context` allows. Its fingerprint, the files
/// that it names and its place in a schedule all come from this. Throws a UserError for an
/// expression that fails whatever the unknown values are.
[[nodiscard]] ResolvedCell resolve(const Matrix& matrix, const Cell& cell,
                                   const expr::Context& context);

/// Whether a step that may run writes a coverage file. It is much cheaper than `resolve`.
[[nodiscard]] bool measures_coverage(const Matrix& matrix, const Cell& cell,
                                     const EvalContext& eval_context);

/// What only the machine that runs a step knows.
struct RunTimeValues {
  /// The list's entries, with each pattern replaced by the files that it matches, named as a
  /// command in `dir` must name them. Without this function, patterns stay as they are.
  std::function<Strings(const EachList& list, const std::string& dir)> expand;
  /// What `temp` stands for in the command at this position.
  std::function<std::string(std::size_t position, const std::string& label)> temp;
};

/// Resolves a step again as it is about to run, when no value is unknown any more. Throws a
/// UserError for an expression that fails.
[[nodiscard]] std::vector<ResolvedCommand> resolve_commands(const Step& step,
                                                            const expr::Context& context,
                                                            const RunTimeValues& values);

}  // namespace ci_driver::matrix
