#include "new_areas.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace ci_driver::areas {
namespace {

constexpr std::size_t k_longest_name = 48;

/// The patterns of the regions that exactly these jobs read.
Strings patterns_for(const JobSet& readers, const std::vector<Region>& regions) {
  struct Decision {
    const Region* region;
    bool is_inside;
  };
  Strings patterns;
  std::vector<Decision> above;
  for (const Region& region : regions) {
    while (!above.empty() && !region.lies_in(*above.back().region)) {
      above.pop_back();
    }
    const bool was_inside = !above.empty() && above.back().is_inside;
    const bool is_inside =
        was_inside ? std::ranges::includes(region.readers, readers) : region.readers == readers;
    if (is_inside != was_inside) {
      patterns.push_back((is_inside ? "" : "!") + region.pattern());
    }
    above.push_back({&region, is_inside});
  }
  return patterns;
}

/// Expressions compare names without regard to case, so these are all in lower case.
std::string free_name_for(const std::string& path, const Strings& taken) {
  std::string spaced = lower_ascii(path.substr(0, k_longest_name));
  std::ranges::replace_if(
      spaced, [](char c) { return !is_letter(c) && !is_digit(c) && c != '_'; }, ' ');
  const std::string stem = trim(spaced).empty() ? "area" : join(words(spaced), "-");
  std::string name = stem;
  for (int number = 2; has(taken, name); ++number) {
    name = fmt::format("{}-{}", stem, number);
  }
  return name;
}

}  // namespace

std::vector<NewArea> group_into_areas(const std::vector<Region>& regions, Strings taken) {
  std::vector<const Region*> largest;
  for (const Region& region : regions) {
    const auto same = std::ranges::find(largest, region.readers, &Region::readers);
    if (same == largest.end()) {
      largest.push_back(&region);
    } else if (region.files > (*same)->files) {
      *same = &region;
    }
  }
  std::ranges::transform(taken, taken.begin(), lower_ascii);
  std::vector<NewArea> areas;
  for (const Region* region : largest) {
    taken.push_back(free_name_for(region->path, taken));
    areas.push_back({{taken.back(), patterns_for(region->readers, regions)}, region->readers});
  }
  std::ranges::sort(areas, {}, [](const NewArea& found) { return found.area.name; });
  return areas;
}

}  // namespace ci_driver::areas
