#include "ci_driver/results/metric_text.hpp"

#include <cmath>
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
  if (metric.max_regression) {
    limits.push_back(fmt::format("{}% from its level", *metric.max_regression));
  }
  return join(limits, ", ");
}

std::string format_against_level(const Metric& metric) {
  const Level& level = metric.level;
  if (!level.is_known()) {
    return fmt::format("not judged by 'max-regression': too few measurements, {} of {}",
                       level.count, k_measurements_for_a_level);
  }
  const double rise = metric.value - level.value;
  const double percent = 100 * std::abs(rise / level.value);
  std::string text = "at";
  if (rise != 0) {
    const char* side = rise > 0 ? "above" : "below";
    text = level.value == 0
               ? side
               : fmt::format("{}% {}", format_decimal(percent, {*metric.max_regression}), side);
  }
  text += " its level of " + format_quantity({"", level.value, metric.unit, {}, {}});
  if (!level.since.empty()) {
    text += fmt::format(" since {:.10}", level.since);
  }
  if (metric.has_regressed()) {
    text += fmt::format(", where 'max-regression' is {}%", *metric.max_regression);
  } else if (metric.is_saved_by_noise()) {
    text += ", which is within its noise";
  }
  if (metric.driver != level.driver) {
    text += fmt::format("; the driver was {}, and is {}", level.driver, metric.driver);
  }
  return text;
}

}  // namespace ci_driver::results
