#pragma once

#include "draft.hpp"
#include "variables.hpp"

namespace ci_driver::importer {

/// Where an expression stands in a job.
struct Site {
  std::size_t position;  ///< Of its step. Past the last step, it belongs to the job as a whole.
  Part part;
  bool sees_own_env = true;
  bool is_tested = false;
};

/// Turns the expressions of one job into those of a matrix. Stages and Actions steps know different
/// things, so it also lists the values that must be passed between them.
class Translator {
public:
  Translator(const Outline& outline, const Steps& steps, Draft& draft, Conversion& conversion);

  /// For a stage, the result has `variables.NAME` for what only its environment can tell. Throws an
  /// Inexact.
  [[nodiscard]] Term translate(const Term& term, const Site& site);
  /// Whether a stage can only get the value of `term` from a `setup` step.
  [[nodiscard]] bool needs_github(const Term& term) const;

  /// Has the last `setup` step set a variable for the stages.
  void export_as(const std::string& name, const Term& term);
  /// Has the stages give the value of `term` as the output `name`.
  void hand_on(const std::string& name, const Term& term);
  /// A name for a new variable that holds `term`, which no script of the job mentions.
  [[nodiscard]] std::string variable_for(const Term& term);

  [[nodiscard]] const Variables& variables() const { return m_variables; }
  [[nodiscard]] const Node& exported() const { return m_exported; }
  [[nodiscard]] const Node& handed_on() const { return m_handed_on; }
  [[nodiscard]] const Strings& secrets() const { return m_secrets; }

private:
  [[nodiscard]] std::optional<Term> for_both(const Term& term, const Site& site);
  [[nodiscard]] std::optional<Term> for_stage(const Term& term);
  [[nodiscard]] std::optional<Term> for_action(const Term& term, const Site& site);
  [[nodiscard]] Term github_for_stage(const Term& reference);
  [[nodiscard]] Term secret_for_stage(const Term& reference);
  [[nodiscard]] const Step* step_read_by(const Term& reference) const;
  [[nodiscard]] bool is_only_writer(const Term& output) const;

  const Outline& m_outline;
  const Steps& m_steps;
  Draft& m_draft;
  Conversion& m_conversion;
  Variables m_variables;
  std::string m_all_text;
  StringMap m_names;  ///< Of the new variables, by the terms that they hold.
  Node m_exported;
  Node m_handed_on;
  Strings m_secrets;
};

/// Notes that a job reads an output or the result of another, which it must then need.
void note_need(const Term& reference, Draft& draft, Conversion& conversion);

}  // namespace ci_driver::importer
