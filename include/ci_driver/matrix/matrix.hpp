#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/matrix/asset.hpp"
#include "ci_driver/matrix/cell.hpp"
#include "ci_driver/matrix/job.hpp"
#include "ci_driver/matrix/quarantine.hpp"
#include "ci_driver/matrix/trigger.hpp"

/// The matrix file as a typed tree. docs/matrix.md says what each key means.
namespace ci_driver::matrix {

/// A way in which a run can be made smaller than the change calls for.
enum class ExclusionCause { rules, trailers, disabled };
inline constexpr Names<ExclusionCause, 3> k_exclusion_causes{{"rules", "trailers", "disabled"}};

inline constexpr std::array k_coverage_figures{"lines", "functions", "branches", "changed-lines"};

/// A cell's `outputs`, packed, beside its result.
inline constexpr std::string_view k_outputs_file = "outputs.tar.zst";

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

struct Rule {
  std::string name;
  std::string title;  ///< For messages: "rule 'drafts'", or "rule 2" if it has no name.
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

template <typename T>
using References = std::vector<std::reference_wrapper<const T>>;

struct Matrix {
  std::string name = "CI";
  std::string id = "ci";
  Strings branches{"main"};
  Strings git_tags;
  std::vector<Schedule> schedules;
  std::vector<Param> params;
  std::vector<Named<LocatedTemplate>> values;
  Driver driver;
  std::vector<Named<Pin>> actions;
  std::string store = "github";
  Duration reuse_for = std::chrono::days(7);
  Duration keep_history = std::chrono::days(90);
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
  std::vector<Folder> folders;
  std::vector<Recipe> recipes;                   ///< The built-in ones too.
  std::vector<std::shared_ptr<const Job>> jobs;  ///< Caches first.
  std::vector<Rule> rules;
  Quarantine quarantine;
  Reads reads;              ///< Of all cells and rules.
  std::vector<Cell> cells;  ///< In the file's order, except that needs come first.
  /// What started this run. Without it, as for `check`, what it would say is unknown.
  std::optional<Trigger> trigger;
  /// What earlier runs saw the cells open. It is not in the file, but counts as if it were.
  LearntInputs learnt;
  bool is_learnt_unknown = false;  ///< Its records could not be read, so a cell may open anything.

  [[nodiscard]] const Cell* find_cell(std::string_view cell_id) const;
  /// Whether the job's `when` has this tier, and the schedule that started the run.
  [[nodiscard]] bool is_due(const Job& job, Tier tier) const;
  /// What a cell needs, in the order in which it names them.
  [[nodiscard]] References<Wheels> wheels_of(const Cell& cell) const;
  [[nodiscard]] References<Asset> assets_of(const Cell& cell) const;
  /// What has been learnt of a cell. A job's shards share that, and so do all cells of a cache.
  [[nodiscard]] OpenedPaths learnt_by(const Cell& cell) const;
  /// The first cell that needs a wheel set, or null.
  [[nodiscard]] const Cell* first_user_of(const Wheels& set) const;
};

/// The variables of the matrix, the platform and the job; a cache has only its own.
[[nodiscard]] Env env_of(const Matrix& matrix, const Job& job);

/// Whether one of two normal, relative paths is the other, or is inside it.
[[nodiscard]] bool paths_overlap(const std::string& a, const std::string& b);

/// Whether `store:` may have this value.
[[nodiscard]] bool is_store_address(std::string_view address);

/// The caches that a job needs, the wheel sets and the assets.
[[nodiscard]] Strings fetchable_names(const Matrix& matrix);

}  // namespace ci_driver::matrix
