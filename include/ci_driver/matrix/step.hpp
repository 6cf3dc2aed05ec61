#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/each.hpp"

namespace ci_driver::matrix {

/// A metric with its expressions evaluated and its limits chosen for the platform.
struct Measure {
  std::string name;
  Metric::From from;
  std::string subject;  ///< The file or the regex.
  std::string unit;
  std::optional<double> min;
  std::optional<double> max;
  Better better = Better::unknown;
  std::optional<double> max_regression = {};  ///< In percent.
  // These two are for Google Benchmark's JSON.
  std::string benchmark = {};
  std::string field = {};
};

/// A variable of a stage that reads a secret: see secret_variables.hpp.
struct SecretVariable {
  std::string name;
  const LocatedTemplate* text;
  expr::Context context;
};

/// One command, with nothing left to evaluate but its secrets.
struct Invocation {
  std::string script;
  std::optional<std::string> shell;
  std::string dir;  ///< Empty for the workspace.
  StringMap env;    ///< The stage's own.
  Strings junit;
  Strings coverage;
  std::vector<Measure> measures;
  std::vector<SecretVariable> secret_env = {};  ///< Those for which `env` has only a stand-in.
};

/// The variable in which a command finds its stage's `select`.
inline constexpr const char* k_select_variable = "CI_DRIVER_SELECT";

/// A step's `reuse-tests`, with nothing left to evaluate. Paths are from the workspace's root.
struct TestReuse {
  Patterns covers;  ///< One that matches a folder matches all below it, here and in `traces`.
  std::optional<std::string> keys;
  Patterns traces;
  std::string select;
};

/// A stage that has a `run`, with the recipe calls that lead to it. It points into its Matrix.
class Step {
public:
  /// One stage in the chain of recipe calls. The last one has the command, and no recipe.
  struct Frame {
    const Stage* stage;
    const Recipe* recipe;
  };

  /// Takes a text and the context that it is evaluated in.
  using TextVisitor = std::function<void(const LocatedTemplate&, const expr::Context&)>;
  /// Gives the path that is to stand for a file.
  using Substitute = std::function<std::string(const std::string& path)>;

  Step(const Platform& platform, std::vector<Frame> frames)
      : m_platform(&platform), m_frames(std::move(frames)) {}

  /// The same step, whose recipes take a substitute for each of their `commit-files`.
  [[nodiscard]] Step with_commit_files(Substitute substitute) const;

  /// Makes `reuse`, of a stage in its chain, apply to this step.
  void narrow_by(const ReuseTests& reuse) { m_reuse = &reuse; }
  /// The `reuse-tests` that applies to it, or null.
  [[nodiscard]] const ReuseTests* narrowed_by() const { return m_reuse; }
  [[nodiscard]] const std::vector<Frame>& frames() const { return m_frames; }

  /// The names of the stages in the chain, outermost first. That of a recipe's only stage is left
  /// out.
  [[nodiscard]] Strings names(const expr::Context& context) const;
  /// Whether the frames inside `frame` are the first stages of their recipes.
  [[nodiscard]] bool starts(std::size_t frame) const;
  /// The ids and texts of the stages in the chain, as they are written.
  [[nodiscard]] Strings sources() const;
  /// Whether an earlier stage decides what it runs, or a need's value its `if` or its items. Its
  /// tests then have no keys before the cell runs.
  [[nodiscard]] bool has_late_tests() const;
  /// Whether it, or a stage that calls it, has an `if`.
  [[nodiscard]] bool has_condition() const;
  /// Whether its conditions hold.
  [[nodiscard]] expr::Truth truth(const expr::Context& context) const;
  /// Whether they hold or, where some values are unknown, may hold.
  [[nodiscard]] bool applies(const expr::Context& context) const {
    return truth(context) != expr::Truth::no;
  }
  /// Its `if`s, as they were written.
  [[nodiscard]] std::string conditions() const;
  [[nodiscard]] bool fans_out() const;
  /// Empty unless the step fans out.
  [[nodiscard]] std::vector<EachList> each(const expr::Context& context) const;
  [[nodiscard]] Limits limits() const;
  [[nodiscard]] bool has_junit() const;
  [[nodiscard]] bool has_coverage() const;
  /// Whether its command is one of a built-in recipe's.
  [[nodiscard]] bool is_built_in() const;
  /// Whether it, or a stage that calls it, has `prepares: true`.
  [[nodiscard]] bool prepares() const;
  /// Nothing unless `reuse-tests` narrows this step.
  [[nodiscard]] std::optional<TestReuse> test_reuse(const expr::Context& context) const;
  /// `context` has `each` if the step fans out. The script takes a matched file's name as text.
  [[nodiscard]] Invocation invocation(const expr::Context& context) const;

  void for_each_condition(const expr::Context& context, const TextVisitor& visit) const;
  /// Visits the entries of its `each`.
  void for_each_entry(const expr::Context& context, const TextVisitor& visit) const;
  /// Visits the texts that are evaluated for each item.
  void for_each_text(const expr::Context& context, const TextVisitor& visit) const;

private:
  /// One for each frame: inside a recipe, `inputs` is that call's.
  [[nodiscard]] std::vector<expr::Context> contexts(const expr::Context& outermost) const;
  /// The names of matched files in the context's `each` that a script must have quoted.
  [[nodiscard]] Strings files_to_quote(const expr::Context& context) const;
  /// The lists of its `each` whose items a command or a committer chose.
  [[nodiscard]] Strings foreign_lists() const;
  /// Whether the frames inside `frame` are the last stages of their recipes.
  [[nodiscard]] bool ends(std::size_t frame) const;

  const Platform* m_platform;
  std::vector<Frame> m_frames;
  Substitute m_commit_file;
  const ReuseTests* m_reuse = nullptr;
};

/// The cell's stages in order, with recipes expanded.
[[nodiscard]] std::vector<Step> steps_of(const Matrix& matrix, const Cell& cell);

/// Whether any of the cell's metrics has, or may have, a `max-regression`.
[[nodiscard]] bool judges_regressions(const Matrix& matrix, const Cell& cell);

}  // namespace ci_driver::matrix
