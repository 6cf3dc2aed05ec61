#pragma once

#include "ci_driver/history/passes.hpp"
#include "ci_driver/plan/facts.hpp"

namespace ci_driver::facts {

/// Adds to `facts` the earlier passes that stand, for the draft's cells that may be reused.
void find_cached_passes(const matrix::Matrix& matrix, const history::Passes& passes,
                        const plan::Plan& draft, plan::Facts& facts);

}  // namespace ci_driver::facts
