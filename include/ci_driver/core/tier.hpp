#pragma once

#include <string_view>

#include "ci_driver/base/names.hpp"

namespace ci_driver {

/// When a run happens: for a proposed change, after its merge, or on a schedule.
enum class Tier { presubmit, postsubmit, nightly };
inline constexpr Names<Tier, 3> k_tiers{{"presubmit", "postsubmit", "nightly"}};

/// The event that `--event-name` takes for a run in `tier`. A presubmit run needs none.
[[nodiscard]] constexpr std::string_view event_name_for(Tier tier) {
  if (tier == Tier::presubmit) {
    return "";
  }
  return tier == Tier::postsubmit ? "push" : "schedule";
}

}  // namespace ci_driver
