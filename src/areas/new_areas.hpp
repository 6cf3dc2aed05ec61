#pragma once

#include <vector>

#include "ci_driver/areas/proposal.hpp"
#include "regions.hpp"

namespace ci_driver::areas {

struct NewArea {
  NamedList area;
  JobSet readers;
};

/// One area for each set of jobs that share regions, named after the largest of those. None gets a
/// name of `taken`.
[[nodiscard]] std::vector<NewArea> group_into_areas(const std::vector<Region>& regions,
                                                    Strings taken);

}  // namespace ci_driver::areas
