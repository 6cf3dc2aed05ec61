#pragma once

#include "ci_driver/plan/facts.hpp"

namespace ci_driver::plan {

/// Whether the cell makes outputs for those that need it.
[[nodiscard]] bool passes_on_outputs(const matrix::Matrix& matrix, std::size_t cell,
                                     const matrix::EvalContext& eval_context);

/// For each cell that has an earlier pass, finds a need whose outputs may have changed since, if
/// there is one. A pass is valid only for the outputs that it was given. `runs` says which cells
/// are to run.
[[nodiscard]] std::vector<std::optional<std::size_t>> find_renewed_needs(
    const matrix::Matrix& matrix, const matrix::EvalContext& eval_context,
    const std::map<std::string, CachedPass>& cached_passes, const std::vector<bool>& runs);

}  // namespace ci_driver::plan
