#pragma once

#include "steps.hpp"

namespace ci_driver::importer {

/// GitHub's `env` context, as each step of a job sees it.
class Variables {
public:
  /// Throws an Inexact if an `env` is an expression, and so hides its names.
  Variables(const Job& job, const Steps& steps);

  /// The job's own definition of a variable, or null.
  [[nodiscard]] const Node* of_job(const std::string& name) const { return m_env.find(name); }
  /// Whether a step before the one at `position` is seen to set the variable.
  [[nodiscard]] bool is_set_before(const std::string& name, std::size_t position) const;

  /// Replaces each `env.NAME` by its definition, unless only the run can tell its value.
  /// A step's `env` counts everywhere in the step but in that `env` itself.
  [[nodiscard]] Term inlined(const Term& term, std::size_t position, bool sees_own = true) const;
  /// The same for a step's condition. A constant stays a variable there: an earlier step may change
  /// it unseen, or the condition would have no use.
  [[nodiscard]] Term inlined_in_condition(const Term& condition, std::size_t position) const;

private:
  [[nodiscard]] std::optional<Term> value_of(const std::string& name, std::size_t position,
                                             bool sees_own) const;

  const Node& m_env;
  const Steps& m_steps;
};

/// Whether the step, or a script that it names, may write the variable or output `name` to `file`,
/// such as `GITHUB_ENV`.
[[nodiscard]] bool writes(const Step& step, std::string_view file, const std::string& name);

/// A path as a matrix's `outputs` would have it, or `.` for the workspace. Nothing if it may be
/// outside the workspace, or depends on more than `matrix`.
[[nodiscard]] std::optional<std::string> path_in_workspace(const Term& path);

/// Each line of a text that has expressions.
[[nodiscard]] std::vector<Term> lines_in(const Term& text);

}  // namespace ci_driver::importer
