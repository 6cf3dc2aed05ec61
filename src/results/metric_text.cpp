#include "ci_driver/results/metric_text.hpp"

#include <cstdint>
#include <vector>

#include <fmt/core.h>

#include "ci_driver/base/number.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::results {

std::string format_value(const Metric& metric) {
  std::vector<double> limits;
  for (const auto& limit : {metric.min, metric.max}) {
    if (limit) {
      limits.push_back(*limit);
    }
  }
  // An accuracy of 0.9996, or of 99.96%, must not look perfect.
  if (metric.unit.empty() || metric.unit == "%") {
    limits.push_back(metric.unit.empty() ? 1 : 100);
  }
  return format_number(metric.value, metric.unit == "s" ? 2 : 3, limits);
}

std::string format_quantity(const Metric& metric) {
  std::string text = format_value(metric) + (metric.unit.empty() ? "" : " ") + metric.unit;
  if (metric.unit == "bytes" && metric.value >= 0x1p20 && metric.value < 0x1p64) {
    text += fmt::format(" ({})", format_size(static_cast<std::uint64_t>(metric.value)));
  }
  return text;
}

std::string format_limits(const Metric& metric) {
  Strings limits;
  if (metric.min) {
    limits.push_back(fmt::format("≥ {}", *metric.min));
  }
  if (metric.max) {
    limits.push_back(fmt::format("≤ {}", *metric.max));
  }
  return join(limits, ", ");
}

}  // namespace ci_driver::results
