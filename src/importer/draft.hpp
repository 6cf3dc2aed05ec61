#pragma once

#include "cells.hpp"
#include "parameters.hpp"
#include "selection.hpp"
#include "steps.hpp"

namespace ci_driver::importer {

/// A job that is to become stages, taken apart.
struct Outline {
  Job job;
  Steps steps;  ///< Without its checkout.
  Node checkout;
  Cells cells;
  /// The steps may still be arranged once downloads and caches have become needs.
  std::optional<std::string> why_not_arranged = {};
};

/// What later jobs take from a job. They are converted first, so it is known in time.
struct Demand {
  Strings values = {};
  std::set<std::size_t> uploads = {};  ///< The steps whose files they take as `outputs`.
};

/// What the jobs of a new matrix share while they are converted.
struct Draft {
  Workflows& workflows;
  const Jobs& jobs;
  const Triggers& triggers;
  const Selections& selections;
  UniqueNames& names;
  Platforms platforms{names};
  Parameters parameters = {};
  Node caches = {};
  Node folders = {};
  std::map<std::string, Outline> outlines = {};  ///< By the names of their jobs.
  std::map<std::string, Demand> demands = {};    ///< Likewise.
  /// Wildcards for the artifacts that an action still downloads, by the workflow whose run has
  /// them.
  std::map<const Workflow*, Strings> downloads = {};
};

struct Stage {
  Node node;
  Origin action = {};
  std::size_t use = 0;  ///< As in a Step.
};

/// A job of the new matrix, but for its keys that say when it runs.
struct Conversion {
  Node head = {};  ///< The keys before `stages`.
  std::vector<Stage> stages = {};
  Node after = {};
  Term guard = Term::of(true);            ///< The condition for all its stages.
  std::optional<Node> before_guard = {};  ///< A stage whose output the guard reads.
  Strings needs = {};                     ///< Besides the jobs that it followed.
  Strings notes = {};
  Strings step_notes = {};  ///< Those that stand at their steps.
  std::optional<std::string> why_not_reused = {};
  std::string kept_file = {};  ///< The text of the workflow that it calls.
};

}  // namespace ci_driver::importer
