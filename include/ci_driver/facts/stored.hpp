#pragma once

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::facts {

/// Adds to `facts` which of the draft's caches are stored, and which of its cells have passed
/// before. False if it added nothing, so that the draft stands.
[[nodiscard]] bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                              const inputs::Services& services, const plan::Plan& draft,
                              plan::Facts& facts);

/// Adds to `facts` what each moving wheel set is at this moment.
void resolve_wheels(const matrix::Matrix& matrix, const Sources& sources,
                    const inputs::Services& services, plan::Facts& facts);

}  // namespace ci_driver::facts
