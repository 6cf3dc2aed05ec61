#pragma once

#include "jobs.hpp"

namespace ci_driver::importer {

using Terms = std::map<std::string, Term>;  ///< By names in lower case.

/// What it means to need a job of an old workflow, in terms of the matrix's jobs.
struct Ending {
  Strings needs = {};
  Strings awaited = {};
  Term condition = Term::of(true);  ///< What else must hold for it not to be skipped.
  Term result = Term::of("success");
  Terms outputs = {};
};

/// The value of a context whose members are `terms`, for a reference into that context.
[[nodiscard]] Term look_up(const Terms& terms, const Term& reference, std::size_t depth = 1);

/// Whether `term` reads an input that no imported dispatch of `root` has, and so is always null.
[[nodiscard]] bool is_undeclared_input(const Term& term, const Workflow& root);

/// The texts that `with` gives the `declared` inputs of a workflow or an action, or their defaults.
[[nodiscard]] Terms bind_inputs(const Node& declared, const Node& with);
/// Those of the inputs that are constant texts.
[[nodiscard]] StringMap constant_texts(const Terms& inputs);
/// Turns each `${{ inputs.NAME }}` that a step pastes into `${{ arguments.NAME }}`.
[[nodiscard]] Node with_arguments(Node step, const StringMap& arguments);

/// What the names in one run of a workflow file stand for.
struct Scope {
  const Workflow* workflow;
  std::optional<Terms> inputs = {};   ///< Nothing in a workflow that an event started.
  std::optional<Terms> secrets = {};  ///< Nothing if each has its own name.
  std::map<std::string, Ending> endings = {};

  /// A rule that resolves the names in the expressions of one of the file's jobs.
  [[nodiscard]] Term::Rule binding(const yaml::Entry& job, const Workflow& root,
                                   const Jobs& jobs) const;
  /// What the file's `workflow_call` gives its caller.
  [[nodiscard]] Terms outputs() const;
};

}  // namespace ci_driver::importer
