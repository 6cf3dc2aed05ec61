#pragma once

#include <map>
#include <string>

#include "ci_driver/matrix/step.hpp"

// Late values are those that no plan can know: what a cell's earlier stages and its needs wrote to
// `GITHUB_OUTPUT`, and how they ended. They are unknown in a context until they are added here.
namespace ci_driver::matrix {

/// How a stage or a job ended, in GitHub's words. Of several endings, the greatest counts.
enum class Ending { skipped, success, failure, cancelled };
inline constexpr Names<Ending, 4> k_endings{{"skipped", "success", "failure", "cancelled"}};

struct Ended {
  Ending ending = Ending::skipped;
  StringMap outputs = {};
};

/// Makes `needs.JOB.result` and `needs.JOB.outputs` known. `needs` has the cells that `cell`
/// follows, by their positions. Throws a UserError if two cells of one job differ in a value that
/// `cell` reads.
void add_needs(const Matrix& matrix, const Cell& cell, const std::map<std::size_t, Ended>& needs,
               expr::Context& context);

/// Keeps the context `steps` up to date while a cell's steps run. Each call of a recipe has ids of
/// its own, and a stage that calls one stands for all its steps.
class StepOutcomes {
public:
  /// Makes `steps` known in `context`, which must outlive this.
  explicit StepOutcomes(expr::Context& context);

  /// `is_excused_item` says that the step may fail.
  void add(const Step& step, const Ended& ended, bool is_excused_item);

private:
  struct Outcome {
    Ended ended;
    Ending conclusion = Ending::skipped;
  };

  expr::Context& m_context;
  std::map<const Stage*, Outcome> m_outcomes;
};

/// The name under which a context holds the `steps` of a recipe. No expression can spell it.
[[nodiscard]] std::string steps_name_of(const Recipe& recipe);

}  // namespace ci_driver::matrix
