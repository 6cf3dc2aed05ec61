#pragma once

#include "ci_driver/base/names.hpp"

namespace ci_driver {

/// When a run happens: for a proposed change, after its merge, or on a schedule.
enum class Tier { presubmit, postsubmit, nightly };
inline constexpr Names<Tier, 3> k_tiers{{"presubmit", "postsubmit", "nightly"}};

}  // namespace ci_driver
