#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ci_driver/base/pattern.hpp"
#include "ci_driver/core/tier.hpp"
#include "ci_driver/matrix/stage.hpp"
#include "ci_driver/yaml/node.hpp"

namespace ci_driver::matrix {

struct PathList {
  Patterns patterns;
  std::vector<Span> spans;  ///< One for each pattern.

  /// The patterns as they are written.
  [[nodiscard]] Strings texts() const;
};

/// Actions steps, passed through to the workflows.
using ActionSteps = std::vector<yaml::Node>;

struct Platform {
  std::string name;
  Span span;
  yaml::Node runs_on;
  std::optional<std::string> gpu;
  std::size_t gpus = 0;
  bool has_unmanaged_gpus = false;          ///< It has no `gpu`, yet hides none from its jobs.
  std::optional<std::uint64_t> gpu_memory;  ///< Bytes that must be free on each device.
  std::string arch = "x86_64";
  LocatedStrings tags;
  std::vector<Named<expr::Value>> vars;
  Env env;
  yaml::Node container;  ///< Null, or a map with an `image`.
  ActionSteps setup;
  std::optional<std::string> disabled;
  double cost = 1;
};

struct Checkout {
  std::size_t depth = 1;
  std::string submodules = "false";
  bool lfs = false;
};

/// When a job follows its needs.
enum class IfNeeds { passed, failed, any };
inline constexpr Names<IfNeeds, 3> k_if_needs{{"passed", "failed", "any"}};

/// The keys of a job that an expression may make differ from cell to cell.
struct CellSettings {
  std::size_t shards = 1;
  std::optional<Duration> timeout;
  bool allow_failure = false;
  yaml::Node runs_on;  ///< Null for its platform's.
};

/// The keys of an entry of `jobs` that has stages of its own.
struct StageJob {
  std::vector<Named<expr::Array>> axes;
  std::vector<StringMap> excluded;
  std::vector<Located<expr::Object>> included;
  std::vector<Tier> reuse{Tier::presubmit};
  LocatedTemplates outputs;
  std::string environment;  ///< GitHub's, which may hold its secrets.
  ActionSteps after;
};

/// The keys of an entry of `caches`: a folder that its stages build, stored under a key.
struct Cache {
  LocatedString path;
  PathList key;
  std::string salt;
  bool anywhere = false;  ///< Built on whichever platform needs it.
  /// Whether it has a `checkout`. If not, it gets submodules when it reads one.
  bool chooses_checkout = false;
};

/// The keys of an entry of `jobs` that calls a reusable workflow, which only GitHub can run.
struct WorkflowCall {
  LocatedString file;
  yaml::Node with;
};

/// A job or a cache as it is on one platform, with that platform's overrides applied.
struct Job {
  std::string name;
  Span span;
  /// Never null: a workflow call that names none has one with no name.
  std::shared_ptr<const Platform> platform;
  std::variant<StageJob, Cache, WorkflowCall> kind;
  LocatedTemplates needs;
  CellSettings settings;  ///< As far as they have no expression.
  yaml::Node varying;     ///< A map of the others, as they are written.

  // A cache has none of these.
  std::vector<Tier> when{Tier::presubmit, Tier::postsubmit, Tier::nightly};
  bool runs_for_git_tag = false;  ///< Besides the tiers of `when`.
  Strings schedules;              ///< Those that start it, unless all do.
  std::optional<LocatedTemplate> condition;
  LocatedTemplates waits_for;
  Located<IfNeeds> if_needs{IfNeeds::passed, {}};
  LocatedStrings tags;
  std::optional<LocatedStrings> areas;
  LocatedStrings secrets;
  StringMap permissions;

  // A workflow call has none of these.
  std::vector<Stage> stages;
  Env env;
  Checkout checkout;
  ActionSteps setup;
  PathList not_inputs;  ///< Files that it may open, but that cannot change its outcome.

  [[nodiscard]] bool is_cache() const { return std::holds_alternative<Cache>(kind); }
  [[nodiscard]] bool is_workflow_call() const { return std::holds_alternative<WorkflowCall>(kind); }
  /// The job must be of that kind.
  [[nodiscard]] const Cache& cache() const { return std::get<Cache>(kind); }
  [[nodiscard]] const WorkflowCall& workflow_call() const { return std::get<WorkflowCall>(kind); }

  // Every kind answers these. One that lacks the key has no axes, no outputs, and so on.
  [[nodiscard]] const std::vector<Named<expr::Array>>& axes() const;
  [[nodiscard]] const std::vector<StringMap>& excluded() const;
  [[nodiscard]] const std::vector<Located<expr::Object>>& included() const;
  [[nodiscard]] const LocatedTemplates& outputs() const;
  [[nodiscard]] const std::string& environment() const;
  [[nodiscard]] const ActionSteps& after() const;
  [[nodiscard]] const yaml::Node& with() const;
  /// Whether it starts only once its needs have passed.
  [[nodiscard]] bool needs_passes() const { return if_needs.value == IfNeeds::passed; }
  /// Whether it runs only after a need has failed.
  [[nodiscard]] bool handles_failure() const { return if_needs.value == IfNeeds::failed; }
  /// Whether an earlier pass may stand in for running it: on this tier, and on any.
  [[nodiscard]] bool reuses_on(Tier tier) const;
  [[nodiscard]] bool is_ever_reused() const;
  [[nodiscard]] bool is_only_for_git_tags() const { return runs_for_git_tag && when.empty(); }

  /// `job@platform`, or a workflow call's name.
  [[nodiscard]] std::string id() const;
};

/// The keys of a job's `permissions`.
[[nodiscard]] Strings permission_scopes();

}  // namespace ci_driver::matrix
