#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/core/cached_pass.hpp"
#include "ci_driver/core/expectations.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/plan/declarations.hpp"

namespace ci_driver::plan {

enum class Action { run, skip, reuse };
inline constexpr Names<Action, 3> k_actions{{"run", "skip", "reuse"}};

enum class Kind { stages, cache, workflow };
inline constexpr Names<Kind, 3> k_kinds{{"stages", "cache", "workflow"}};

/// Why a cell that the change calls for does not run. The first three are `matrix::ExclusionCause`.
enum class Untested { rules, trailers, disabled, machine };
inline constexpr Names<Untested, 4> k_untested{{"rules", "trailers", "disabled", "machine"}};

/// What the stores say of a cache's key.
struct CacheState {
  bool is_stored = false;
  std::string github_key = {};  ///< The key that it has, or will have, in GitHub's cache.
  bool is_going_stale = false;  ///< GitHub will soon drop it, unless it is read.
};

/// Ranges of lines, each as its first and last line, by path.
using Lines =
    std::map<std::string, std::vector<std::pair<std::uint32_t, std::uint32_t>>, std::less<>>;

/// What early cutoff leaves of a cell, once the outputs of its needs are known.
struct Forecast {
  bool is_cut_off = false;  ///< It takes no runner.
  std::size_t tests_to_run = 0;
  std::size_t tests_reused = 0;
  double seconds_saved = 0;
  std::string reason = {};  ///< Why it is cut off; or what is in the way, if no test is left.
};

struct PlannedCell {
  std::string id;
  std::string job;
  std::string platform;  ///< Empty for a `workflow:` job that names none.
  std::optional<std::string> gpu;
  Kind kind = Kind::stages;
  std::string caller;  ///< The job of the generated workflow that runs it.
  bool allow_failure = false;
  Action action = Action::skip;
  std::string reason;
  std::optional<Untested> untested;
  Strings needs;
  Strings waits_for = {};  ///< The other cells that it starts after.
  matrix::IfNeeds if_needs = matrix::IfNeeds::passed;
  Strings follows = {};  ///< The cells that `if_needs` judges, unless it is `passed`.
  std::optional<std::string> fingerprint;
  /// Whether its fingerprint covers all its inputs, so that a later run may reuse its pass.
  bool is_recordable = false;
  bool measures_coverage = false;
  std::optional<CachedPass> cached_pass;  ///< Of a reused job.
  CacheState cache;
  bool reads_submodule = false;  ///< For its checkout; it is not kept in the JSON.
  /// Whether it runs only because a need's outputs may change. It is not kept in the JSON.
  bool has_pass_on_other_outputs = false;
  /// The fingerprint of its definition and its own files, without its needs.
  std::string own_fingerprint = {};
  bool gives_outputs = false;  ///< Its dependants' second keys count it by its outputs.
  /// Its outputs have no files, so it may work by side effect, and counts by its fingerprint too.
  bool gives_only_values = false;
  bool may_end_as_skipped = false;  ///< Only its run can tell whether a stage of it applies.
  /// Whether this run may leave out the cell, or some of its tests, for what its needs make.
  bool may_cut_off = false;
  std::optional<Forecast> forecast = {};  ///< Only in a refined plan.

  /// The parts of `id`, which is all of it that a stored plan has.
  [[nodiscard]] CellId cell_id() const { return CellId::parse(id); }
};

/// What runs for one event, and why. It has all that the gate needs, without the matrix.
struct Plan {
  std::string name;
  Tier tier = Tier::presubmit;
  std::optional<Strings> changed;
  std::string change_origin;
  Strings changed_areas;
  Strings touched_areas;  ///< Empty unless the matrix reads `touched`.
  matrix::Trigger trigger;
  Strings warnings;
  Strings blockers;    ///< What keeps the gate red whatever the results are.
  std::string commit;  ///< Empty outside a repository.
  std::string scope;   ///< Of what its cells store.
  StringMap wheel_overrides;
  StringMap resolved_wheels;  ///< As in `Facts`, at the time of planning.
  LearntInputs learnt;        ///< As in the matrix, at the time of planning.
  Declarations declarations;
  std::map<std::string, double> least_coverage;
  /// The lines that the change adds or alters. Nothing if they are unknown, or no cell has a use
  /// for them.
  std::optional<Lines> changed_lines;
  std::vector<PlannedCell> cells;
  /// A digest of what a pull request calls for, whatever the stores hold. Empty for other events.
  std::string demand;
  /// The run whose verdict stands, so that no cell runs. Zero for a closed pull request with none.
  std::optional<std::uint64_t> repeats;
  Expectations expectations;

  [[nodiscard]] const PlannedCell* find(std::string_view cell_id) const;
  [[nodiscard]] std::size_t count(Action action) const;
  [[nodiscard]] matrix::EvalContext eval_context() const {
    return {tier, changed_areas, touched_areas};
  }
};

[[nodiscard]] std::string to_json(const Plan& plan);
/// Throws a UserError that names `what`.
[[nodiscard]] Plan plan_from_json(std::string_view bytes, std::string_view what);

}  // namespace ci_driver::plan
