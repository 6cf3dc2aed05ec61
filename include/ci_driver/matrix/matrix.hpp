#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/pattern.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/core/tier.hpp"
#include "ci_driver/matrix/stage.hpp"
#include "ci_driver/yaml/node.hpp"

/// The matrix file as a typed tree. docs/matrix.md says what each key means.
namespace ci_driver::matrix {

/// A way in which a run can be made smaller than the change calls for.
enum class ExclusionCause { rules, trailers, disabled };
inline constexpr Names<ExclusionCause, 3> k_exclusion_causes{{"rules", "trailers", "disabled"}};

inline constexpr std::array k_coverage_figures{"lines", "functions", "branches", "changed-lines"};

/// A cell's `outputs`, packed, beside its result.
inline constexpr std::string_view k_outputs_file = "outputs.tar.zst";

struct PathList {
  Patterns patterns;
  std::vector<Span> spans;  ///< One for each pattern.
};

/// Actions steps, passed through to the workflows.
using ActionSteps = std::vector<yaml::Node>;

struct Platform {
  std::string name;
  Span span;
  yaml::Node runs_on;
  std::optional<std::string> gpu;
  std::size_t gpus = 0;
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

struct Cache {
  LocatedString path;
  PathList key;
  std::string salt;
  bool anywhere = false;  ///< Built on whichever platform needs it.
  /// Whether it has a `checkout`. If not, it gets submodules when it reads one.
  bool chooses_checkout = false;
};

/// One value for each axis, in the order of the axes.
using AxisValues = expr::Object;

/// A job or a cache as it is on one platform, with that platform's overrides applied.
struct Job {
  std::string name;
  Span span;
  /// Never null: a `workflow:` job that names none has one with no name.
  std::shared_ptr<const Platform> platform;
  std::optional<Cache> cache;
  std::optional<LocatedString> workflow;
  yaml::Node with;

  std::vector<Named<expr::Array>> axes;
  std::vector<StringMap> excluded;
  std::size_t shards = 1;
  std::vector<Tier> when{Tier::presubmit, Tier::postsubmit, Tier::nightly};
  std::vector<Tier> reuse{Tier::presubmit};
  LocatedStrings tags;
  std::optional<LocatedStrings> areas;
  LocatedTemplates needs;
  std::vector<Stage> stages;
  LocatedTemplates outputs;
  Env env;
  std::optional<Duration> timeout;
  bool allow_failure = false;

  yaml::Node runs_on;
  Checkout checkout;
  LocatedStrings secrets;
  std::string environment;  ///< GitHub's, which may hold its secrets.
  StringMap permissions;
  ActionSteps setup;
  ActionSteps after;

  /// `job@platform`, or a `workflow:` job's name.
  [[nodiscard]] std::string id() const;
  /// Its job id in the generated workflow.
  [[nodiscard]] std::string caller() const;
  /// For a cache: the folder, below the workspace, that GitHub's own cache saves and restores.
  [[nodiscard]] std::string cache_staging_path() const;
};

struct Wheels {
  struct FromGitHub {
    std::string repo;
    std::string workflow;
    std::string artifact;
    std::string ref;
  };

  std::string name;
  Span span;
  Strings packages;
  std::optional<std::string> python;
  // Exactly one of these is set.
  std::optional<LocatedTemplate> job;
  std::optional<FromGitHub> github;
  std::optional<LocatedStrings> requirements;
  std::optional<std::string> dir;
  /// The source that replaces the matrix's for this call: see `override_wheels`.
  std::optional<std::string> instead;
};

struct Asset {
  std::string name;
  Span span;
  LocatedStrings urls;
  std::string sha256;
  std::string made_by;

  /// Where it is put, below the workspace.
  [[nodiscard]] std::string path() const;
};

struct Rule {
  std::string name;
  std::optional<LocatedTemplate> condition;
  std::optional<PathList> paths;
  LocatedStrings add;
  LocatedStrings remove;
};

/// How runners get the binary.
struct Driver {
  enum class Kind { installed, file, url, pip, git };

  Kind kind = Kind::installed;
  std::string source;
  Span span;
  std::string sha256;  ///< Of a URL's file.
  std::string ref;     ///< Of a repository.
  yaml::Node runs_on;  ///< Of the plan and gate jobs.
};

inline constexpr Names<Driver::Kind, 5> k_driver_kinds{{"installed", "file", "url", "pip", "git"}};

struct Pin {
  std::string commit;
  std::string version;
};

/// One job on one platform, with one value for each axis.
struct Cell {
  std::string id;
  std::shared_ptr<const Job> job;
  AxisValues values;
  std::size_t shard = 1;
  std::vector<std::size_t> needs;  ///< Positions in `Matrix::cells`, all before this one.
  /// Why it has them: because it names them, or because they build one of its wheel sets.
  std::vector<std::size_t> named_needs;
  std::map<std::string, std::vector<std::size_t>> wheel_makers;
  Strings wheels;
  Strings assets;
  Strings outputs;  ///< With their expressions evaluated.

  [[nodiscard]] const Platform& platform() const { return *job->platform; }
  /// What it leaves for the cells that need it.
  [[nodiscard]] Strings products() const {
    return job->cache ? Strings{job->cache->path.value} : outputs;
  }
  /// A cache is built on its platform's runner, but not with its GPU.
  [[nodiscard]] bool uses_gpu() const { return platform().gpu && !job->cache; }
};

struct Matrix {
  std::string name = "CI";
  std::string id = "ci";
  Strings branches{"main"};
  Strings nightly;
  Driver driver;
  std::vector<Named<Pin>> actions;
  std::string store = "github";
  Duration reuse_for = std::chrono::days(7);
  /// The least percentages that the gate takes, by one of `k_coverage_figures`.
  std::map<std::string, double> coverage;
  bool unknown_trailers_warn = false;
  std::optional<std::vector<ExclusionCause>> block_merge;
  Env env;
  PathList ignore;
  std::vector<Named<PathList>> areas;
  std::vector<std::shared_ptr<const Platform>> platforms;
  std::vector<Wheels> wheels;
  std::vector<Asset> assets;
  std::vector<Recipe> recipes;                   ///< The built-in ones too.
  std::vector<std::shared_ptr<const Job>> jobs;  ///< Caches first.
  std::vector<Rule> rules;
  bool asks_what_changed = false;  ///< False if no expression can be using `changed`.
  std::vector<Cell> cells;         ///< In the file's order, except that needs come first.

  [[nodiscard]] const Cell* find_cell(std::string_view cell_id) const;
  /// `ID.yml`, or `ID-PART.yml`.
  [[nodiscard]] std::string workflow_file(const std::string& part = "") const;
  /// The artifact that carries a cell's outputs.
  [[nodiscard]] std::string outputs_artifact(const Cell& cell) const;
};

/// Whether one of two normal, relative paths is the other, or is inside it.
[[nodiscard]] bool paths_overlap(const std::string& a, const std::string& b);

/// Whether `store:` may have this value.
[[nodiscard]] bool is_store_address(std::string_view address);

/// The caches that a job needs, the wheel sets and the assets.
[[nodiscard]] Strings fetchable_names(const Matrix& matrix);

}  // namespace ci_driver::matrix
