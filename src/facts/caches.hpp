#pragma once

#include "ci_driver/facts/gather.hpp"

namespace ci_driver::facts {

/// Adds to `facts` which of the draft's caches are stored, and under which key GitHub has each.
void find_caches(const Sources& sources, const inputs::Services& services, const plan::Plan& draft,
                 plan::Facts& facts);

}  // namespace ci_driver::facts
