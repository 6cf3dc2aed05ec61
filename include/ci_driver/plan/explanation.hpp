#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/core/cached_pass.hpp"
#include "ci_driver/core/differences.hpp"
#include "ci_driver/core/no_pass.hpp"
#include "ci_driver/plan/plan.hpp"

/// Why a cell is or is not reused, for `why` and for the plan's reasons. It decides nothing.
namespace ci_driver::plan {

/// When and where a cell ran. A pass record knows only the time and the run.
struct PastAttempt {
  double time = 0;        ///< Seconds since 1970.
  std::uint64_t run = 0;  ///< Zero for a local run.
  std::string id = {};    ///< In the history; empty if it is not there.
  std::string fingerprint = {};
  std::string commit = {};
  std::string scope = {};
  std::string runner = {};
};

/// What the history says of one cell, as it is now.
struct CellHistory {
  bool has_attempts = false;
  std::optional<PastAttempt> nearest_pass = {};
  /// From `nearest_pass`. Empty if that has the same inputs, or was recorded without its parts.
  Differences differences = {};
  /// The latest attempt with the present fingerprint, if it failed.
  std::optional<PastAttempt> failure = {};
  /// If the latest attempt with the present fingerprint passed but does not count, why not.
  std::string why_not_reusable = {};
};

/// All that is known of a cell's past.
struct CellPast {
  /// What the pass records say of its fingerprint. Reuse rests on this, and never on `history`.
  std::variant<CachedPass, NoPass> answer = NoPass();
  CellHistory history = {};
  bool may_reuse = true;  ///< False with `--no-reuse`, in a re-run, and for selected cells.
  double now = 0;         ///< Seconds since 1970.
};

/// How a cell compares with its nearest pass.
enum class Standing {
  no_pass,
  differs,
  not_comparable,  ///< The pass has another fingerprint, and no parts to say why.
  // With the rest, the pass has the cell's fingerprint.
  stands,
  expired,
  voided,
  other_variables,
  unusable,
};
inline constexpr Names<Standing, 8> k_standings{{"no-pass", "differs", "not-comparable", "stands",
                                                 "expired", "voided", "other-variables",
                                                 "unusable"}};

struct Explanation {
  PlannedCell cell;
  Standing standing = Standing::no_pass;
  /// The standing in words, as a clause: "its pass has expired".
  std::string summary = {};
  /// Whether `summary` tells what the planner's reason does not.
  bool adds_to_reason = false;
  std::optional<PastAttempt> pass = {};
  std::optional<PastAttempt> failure = {};
  Differences differences = {};
};

[[nodiscard]] Explanation explain(const matrix::Matrix& matrix, const Plan& plan, std::size_t cell,
                                  const CellPast& past);

/// The cell's reason in the plan. If the cell is to run and ran before, the reason also names the
/// first difference, the expiry or the failure.
[[nodiscard]] std::string reason_of(const Explanation& explanation);

/// Renders the explanation for a terminal. A long list of differences is cut short; the JSON has it
/// all.
[[nodiscard]] std::string render_text(const Explanation& explanation, const Painter& paint);
[[nodiscard]] std::string to_json(const Explanation& explanation);

}  // namespace ci_driver::plan
