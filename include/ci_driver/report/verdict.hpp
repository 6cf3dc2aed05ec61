#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::report {

enum class State {
  // These leave the gate green.
  passed,
  reused,
  skipped,
  untested,
  tolerated,  ///< It failed, and its job has `allow-failure`.
  // These turn it red.
  failed,
  fault,
  cancelled,
  missing,
  stale,
  partial,
};
inline constexpr Names<State, 11> k_states{{"passed", "reused", "skipped", "untested",
                                            "allowed to fail", "failed", "fault", "cancelled",
                                            "no result", "stale", "partial"}};

[[nodiscard]] constexpr bool is_red(State state) {
  return state >= State::failed;
}

struct Row {
  plan::PlannedCell cell;
  State state;
  std::string detail;
  std::optional<results::ResultFolder> stored =
      {};  ///< Only if it is for this plan; for a reused cell, the earlier one.
};

struct Verdict {
  std::string name;
  std::string commit;
  std::vector<Row> rows;
  Strings problems;       ///< What turns the gate red besides the rows.
  Strings outdated = {};  ///< On a desk: the cells whose files have changed since they ran.

  [[nodiscard]] bool is_green() const;
  [[nodiscard]] std::size_t count(State state) const;
};

/// All that the gate is decided from.
struct GateInputs {
  plan::Plan plan = {};
  std::vector<results::ResultFolder> results = {};
  /// In Actions: how each job of the workflow ended, by its id.
  std::optional<StringMap> callers = {};
  Strings problems = {};
  /// On a desk, an earlier call's pass or failure on these same files counts, planned or not.
  bool counts_unplanned = false;
  /// The earlier results of reused cells.
  std::vector<results::ResultFolder> reused_results = {};
  /// For another run than this one, which has no `callers`: how it ended, and by cell how its jobs
  /// did.
  std::optional<std::string> conclusion = {};
  StringMap workflow_endings = {};
  Strings outdated = {};
};

/// Green only if every cell that the plan runs has a whole, passing result for its fingerprint,
/// and the shards of each job together ran all its tests.
[[nodiscard]] Verdict judge(GateInputs gate_inputs);

/// `GateInputs::callers`, from GitHub's `toJSON(needs)`. Throws a UserError.
[[nodiscard]] StringMap parse_callers(std::string_view json);

}  // namespace ci_driver::report
