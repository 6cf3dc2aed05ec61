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
  /// The cell's result, if it matches the plan. For a reused cell, it is the earlier result.
  std::optional<results::ResultFolder> stored = {};
};

struct Verdict {
  std::string name;
  std::string commit;
  std::vector<Row> rows;
  Strings problems;       ///< Reasons for a red gate that belong to no row.
  Strings outdated = {};  ///< Locally: the cells whose files have changed since they ran.
  plan::Declarations declarations = {};

  [[nodiscard]] bool is_green() const;
  [[nodiscard]] std::size_t count(State state) const;
};

/// Everything from which the gate is decided.
struct GateInputs {
  plan::Plan plan = {};
  std::vector<results::ResultFolder> results = {};
  /// In Actions: how each job of the workflow ended, by its id.
  std::optional<StringMap> callers = {};
  Strings problems = {};
  /// Set for a local report: a pass or failure of an earlier call on the same files counts, even if
  /// the plan skips the cell.
  bool counts_unplanned = false;
  /// The earlier results of reused cells.
  std::vector<results::ResultFolder> reused_results = {};
  /// Set when reporting on another workflow run, for which there are no `callers`: how that run
  /// ended, and how the job of each cell ended.
  std::optional<std::string> conclusion = {};
  StringMap workflow_endings = {};
  Strings outdated = {};
};

/// Decides the gate. It is green only if every cell that the plan runs has a complete, passing
/// result for its fingerprint, and the shards of each job together ran all its tests. A cell that
/// was cut off counts as reused, if its key follows from its needs' passes.
[[nodiscard]] Verdict judge(GateInputs gate_inputs);

/// Parses GitHub's `toJSON(needs)` into `GateInputs::callers`. Throws a UserError.
[[nodiscard]] StringMap parse_callers(std::string_view json);

}  // namespace ci_driver::report
