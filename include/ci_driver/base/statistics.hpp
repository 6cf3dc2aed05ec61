#pragma once

#include <algorithm>
#include <vector>

namespace ci_driver {

/// The middle value, or the mean of the middle two. Zero if there are none.
[[nodiscard]] inline double median(std::vector<double> values) {
  if (values.empty()) {
    return 0;
  }
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*upper + *std::max_element(values.begin(), upper)) / 2;
}

}  // namespace ci_driver
