#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "ci_driver/history/passes.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::facts {

using PassAnswers = std::map<std::string, history::PassAnswer>;

/// For each of the draft's cells that may be reused: the pass that stands, or why none does.
[[nodiscard]] PassAnswers find_reusable_passes(const matrix::Matrix& matrix,
                                               const history::Passes& passes,
                                               const plan::Plan& draft);

/// The same for one cell, whatever the plan does with it, and for the shards that it is judged
/// with.
[[nodiscard]] PassAnswers find_passes_of_job(const matrix::Matrix& matrix,
                                             const history::Passes& passes, const plan::Plan& plan,
                                             std::size_t cell);

}  // namespace ci_driver::facts
