#pragma once

#include <map>

#include "ci_driver/matrix/job.hpp"
#include "workflows.hpp"

namespace ci_driver::importer {

/// A job in an old workflow's file.
struct Place {
  const Workflow* workflow;
  std::string job;

  bool operator==(const Place&) const = default;
};

/// A reusable workflow or a composite action, as one use of it.
struct Origin {
  std::string name = {};  ///< For its recipe. It is empty if there is no such origin.
  std::string path = {};
  StringMap arguments = {};  ///< The inputs that are constant texts.
  Strings comments = {};     ///< Those above the use.
};

/// A job of the new matrix, still in Actions' syntax. The calls that led to it are resolved: in its
/// expressions, `inputs` are those of a dispatch, `secrets` are the repository's, and `needs` has
/// other such jobs. `touched` stands for a job that filtered paths.
struct Job {
  std::string key;  ///< The first workflow's file, and the ids of the jobs that lead here.
  std::string name;
  const Workflow* root;       ///< The workflow whose events start it.
  std::vector<Place> places;  ///< Its callers, and itself. Empty for a workflow that is kept whole.
  /// Without `needs` and `if`, and with its workflow's `env`, `defaults` and `permissions`.
  Node node = {};
  Strings tags =
      {};  ///< The calls that became several jobs, so that their names still select those.
  Origin origin = {};
  /// Its steps again, with `arguments.NAME` where they paste one of the origin's arguments.
  Node open_steps = {};
  Term condition = Term::of(true);  ///< It calls no status function.
  Strings needs = {};
  Strings awaited = {};  ///< Jobs that it follows even if they are skipped.
  matrix::IfNeeds if_needs = matrix::IfNeeds::passed;
  std::optional<std::string> why_kept = {};
  Strings notes = {};

  [[nodiscard]] bool needs_passes() const { return if_needs == matrix::IfNeeds::passed; }
};

/// Why each job, call or workflow is kept whole, by its key.
using Kept = StringMap;

/// The jobs of all imported workflows, each after those that it follows.
struct Jobs {
  std::vector<Job> all;
  /// Jobs whose work the gate or the plan does, with a note on each.
  std::vector<std::pair<Place, std::string>> replaced;
  std::vector<Place> idle;  ///< Jobs that none of the matrix's events would start.
  /// The outputs that are the same text in every run, by their references.
  StringMap constants;
  /// The patterns of the path filters that `touched` names.
  std::map<std::string, Strings> areas;

  [[nodiscard]] const Job& named(std::string_view name) const { return *find_named(all, name); }
  /// Whether `job` runs only if `other` has passed.
  [[nodiscard]] bool depends_on(const Job& job, const Job& other) const;
  [[nodiscard]] bool is_followed(const Job& job) const;
  /// Replaces the outputs in `constants` by their texts.
  [[nodiscard]] Term with_constants(const Term& term) const;
};

/// Lists the jobs that `roots` run, with each call of a local workflow replaced by the jobs of that
/// workflow, unless the call is `kept`. The jobs take their names from `names`.
[[nodiscard]] Jobs flatten(const std::vector<const Workflow*>& roots, const Workflows& workflows,
                           const Kept& kept, UniqueNames& names);

}  // namespace ci_driver::importer
