#pragma once

#include "jobs.hpp"

namespace ci_driver::importer {

/// The key of a matrix's job that a step goes to.
enum class Part { setup, stages, after };

/// A step of a job that is to become stages.
struct Step {
  Node node;  ///< With the job's default shell and folder.
  Node open;  ///< The same, with `arguments.NAME` where it pastes an argument of its origin.
  Origin action = {};   ///< The composite action that it is from, if any.
  std::size_t use = 0;  ///< Tells the uses of such actions apart.
  Part part = Part::stages;
  std::string named_scripts = {};  ///< The text of the repository's scripts that it names.
  Strings notes = {};
  /// It stands where an action fetched what is now a need, so the steps after it cannot be `setup`.
  bool stands_for_need = false;
  bool is_idle = false;  ///< It has nothing to do, and is a stage only if its `id` is read.

  [[nodiscard]] bool is_run() const { return node.find("run") != nullptr; }
  [[nodiscard]] const std::string& script() const { return member(node, "run").text; }
  [[nodiscard]] const Node& with(std::string_view key) const {
    return member(member(node, "with"), key);
  }
};
using Steps = std::vector<Step>;

/// The action that a step uses, in lower case and without its version. Empty for a script.
[[nodiscard]] std::string action_of(const Node& step);
/// What to call a step in a note.
[[nodiscard]] std::string title_of(const Node& step);

/// A rule that gives what the `steps` context has of a step that was skipped.
[[nodiscard]] Term::Rule as_skipped(const Node& step);

/// The steps that a job can run on Linux, with those of local composite actions in place of their
/// uses. Updates the job's `outputs` to match. Throws an Inexact.
[[nodiscard]] Steps steps_of(Job& job, Workflows& workflows);

}  // namespace ci_driver::importer
