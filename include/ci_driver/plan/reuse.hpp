#pragma once

#include "ci_driver/plan/facts.hpp"

namespace ci_driver::plan {

/// Whether the cell makes outputs for those that need it.
[[nodiscard]] bool passes_on_outputs(const matrix::Matrix& matrix, std::size_t cell,
                                     const matrix::EvalContext& eval_context);

/// A pass speaks only for the outputs that it was given. For each cell this names a need whose
/// outputs may be others by now, if there is one. `runs` says which cells are to run.
[[nodiscard]] std::vector<std::optional<std::size_t>> find_renewed_needs(
    const matrix::Matrix& matrix, const matrix::EvalContext& eval_context,
    const std::map<std::string, CachedPass>& cached_passes, const std::vector<bool>& runs);

}  // namespace ci_driver::plan
