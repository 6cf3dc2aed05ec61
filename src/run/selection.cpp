#include "ci_driver/run/selection.hpp"

#include <algorithm>

namespace ci_driver::run {

std::string Selection::option() const {
  if (only_failed) {
    return "--failed";
  }
  return tests.empty() ? "--stage" : "--test";
}

bool Selection::includes_step(const Strings& names) const {
  const auto matches = [&](const std::string& pattern) {
    return matches_wildcard(pattern, join(names, " / ")) ||
           std::ranges::any_of(
               names, [&](const std::string& name) { return matches_wildcard(pattern, name); });
  };
  return stages.empty() || std::ranges::any_of(stages, matches);
}

}  // namespace ci_driver::run
