#pragma once

#include <array>
#include <optional>
#include <string>

#include "ci_driver/matrix/context.hpp"

// Whether a cell has anything to do. These evaluate only conditions, and so are cheaper than
// `resolve`. A condition that is unknown counts as true.
namespace ci_driver::matrix {

inline constexpr std::array k_all_tiers{Tier::presubmit, Tier::postsubmit, Tier::nightly};

/// Whether the `if` of the cell's own job is false.
[[nodiscard]] bool is_condition_false(const Matrix& matrix, const Cell& cell,
                                      const EvalContext& eval_context);
/// Says why the job's `if` keeps the cell out, or else that of a job that it needs.
[[nodiscard]] std::optional<std::string> why_switched_off(const Matrix& matrix, const Cell& cell,
                                                          const EvalContext& eval_context);
/// Whether it is not switched off, and is a workflow call or has a step that may run.
[[nodiscard]] bool has_work(const Matrix& matrix, const Cell& cell,
                            const EvalContext& eval_context);
/// The same as the cell is about to run, when more is known. Its needs are not looked at.
[[nodiscard]] bool has_work_in(const Matrix& matrix, const Cell& cell,
                               const expr::Context& context);
/// For a cell that has none: says why.
[[nodiscard]] std::string why_idle(const Matrix& matrix, const Cell& cell,
                                   const EvalContext& eval_context);
/// Whether it has work in any tier and for any change.
[[nodiscard]] bool ever_has_work(const Matrix& matrix, const Cell& cell);
/// Whether it would have work if the pull request were no draft, and had no label, title or text.
[[nodiscard]] bool has_work_if_unedited(const Matrix& matrix, const Cell& cell,
                                        EvalContext eval_context);
/// Whether a step of it is left out only because the pull request is a draft. Labels and titles do
/// not count here, as steps often choose between alternatives by them.
[[nodiscard]] bool spares_step_for_draft(const Matrix& matrix, const Cell& cell,
                                         EvalContext eval_context);

}  // namespace ci_driver::matrix
