#include "ci_driver/base/duration.hpp"

#include <array>
#include <cmath>
#include <ctime>

#include <fmt/chrono.h>

#include "ci_driver/base/number.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr std::string_view units = "smhd";
  constexpr std::array<double, 4> seconds_in{1, 60, 3600, 86400};
  constexpr double longest = 3650 * 86400.0;
  double total = 0;
  while (!text.empty()) {
    const auto unit = text.find_first_not_of("0123456789.");
    const auto amount = parse_decimal(text.substr(0, unit));
    if (!amount || unit == std::string_view::npos || !has(units, text[unit])) {
      return std::nullopt;
    }
    total += *amount * seconds_in.at(units.find(text[unit]));
    text.remove_prefix(unit + 1);
  }
  return total > 0 && total <= longest ? std::optional(Duration(total)) : std::nullopt;
}

std::string format_duration(Duration duration) {
  const long seconds = std::lround(duration.count());
  if (duration.count() > 0 && duration.count() < 0.1) {
    return format_number(1000 * duration.count(), 1) + "ms";
  }
  if (seconds < 10 && duration.count() != static_cast<double>(seconds)) {
    return format_decimal(duration.count()) + "s";
  }
  const auto two_units = [](long large, char large_unit, long small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{} {}{}", large, large_unit, small, small_unit);
  };
  if (seconds < 60) {
    return fmt::format("{}s", seconds);
  }
  const long minutes = seconds / 60;
  const long hours = minutes / 60;
  if (hours == 0) {
    return two_units(minutes, 'm', seconds % 60, 's');
  }
  return hours < 48 ? two_units(hours, 'h', minutes % 60, 'm')
                    : two_units(hours / 24, 'd', hours % 24, 'h');
}

double seconds_since_1970() {
  return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::optional<double> seconds_in_unit(std::string_view unit) {
  double seconds = 1;
  for (const std::string_view known : {"s", "ms", "us", "ns"}) {
    if (unit == known) {
      return seconds;
    }
    seconds /= 1000;
  }
  return std::nullopt;
}

std::optional<double> parse_day(std::string_view text) {
  std::tm parts{};
  ::strptime(std::string(text).c_str(), "%F", &parts);
  const auto start = static_cast<double>(::timegm(&parts));
  // Only a day that exists, in the usual form, is written back as it was given.
  return format_day(start) == text ? std::optional(start) : std::nullopt;
}

std::string format_day(double time) {
  return fmt::format("{:%F}", fmt::gmtime(static_cast<std::time_t>(time)));
}

}  // namespace ci_driver
