#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/matrix/context.hpp"

namespace ci_driver::plan {

enum class Action { run, skip, reuse };
inline constexpr Names<Action, 3> k_actions{{"run", "skip", "reuse"}};

enum class Kind { stages, cache, workflow };
inline constexpr Names<Kind, 3> k_kinds{{"stages", "cache", "workflow"}};

/// Why a cell that the change calls for does not run. The first three are `matrix::Narrowing`.
enum class Untested { rules, trailers, disabled, machine };
inline constexpr Names<Untested, 4> k_untested{{"rules", "trailers", "disabled", "machine"}};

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
  std::optional<std::string> fingerprint;
};

/// It stands alone: the gate needs no matrix.
struct Plan {
  std::string name;
  matrix::Tier tier = matrix::Tier::presubmit;
  std::optional<Strings> changed;
  std::string change_origin;
  Strings changed_areas;
  Strings warnings;
  Strings blockers;  ///< What keeps the gate red whatever the results are.
  std::vector<PlannedCell> cells;

  [[nodiscard]] const PlannedCell* find(std::string_view cell_id) const;
  [[nodiscard]] std::size_t count(Action action) const;
  [[nodiscard]] matrix::Situation situation() const { return {tier, changed_areas}; }
};

[[nodiscard]] std::string to_json(const Plan& plan);
/// Throws a Mistake that names `what`.
[[nodiscard]] Plan plan_from_json(std::string_view bytes, std::string_view what);

}  // namespace ci_driver::plan
