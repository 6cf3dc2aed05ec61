#pragma once

#include "workflows.hpp"

namespace ci_driver::importer {

/// The inputs of the old workflows' dispatches, as a matrix's `params` and `values`. One is added
/// when something first reads it.
class Parameters {
public:
  /// If `term` reads an input of `root` or an area, how a matrix says that. Where only its truth
  /// matters, `is_tested` allows a plainer spelling.
  [[nodiscard]] std::optional<Term> translate(const Term& term, const Workflow& root,
                                              bool is_tested, Strings& notes);
  /// A reference to `touched` as one that `setup`, `after` and `with` can read too.
  [[nodiscard]] Term as_named_value(const Term& touched);

  // These take a reference into `params` or `values`.
  [[nodiscard]] bool is_free_text(const Term& reference) const;
  [[nodiscard]] bool is_boolean(const Term& reference) const;
  /// A parameter's default and options, one to a line.
  [[nodiscard]] std::string texts_of(const Term& reference) const;

  void write(Node& matrix) const;

private:
  [[nodiscard]] const Node& definition_of(const Term& reference) const;
  [[nodiscard]] std::optional<std::string> declare(const Workflow& root, const std::string& input);
  [[nodiscard]] Term value_of(const Term& reference, const Workflow& root, bool may_have_default,
                              Strings& notes);

  Node m_params;
  Node m_values;
  UniqueNames m_names{{"selector", "schedule", "artifact_run_id", "cells", "unpassed", "needed"}};
  StringMap m_declared;  ///< The name of each, by its workflow and input.
};

}  // namespace ci_driver::importer
