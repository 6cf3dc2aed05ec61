#include "ci_driver/base/number.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>

#include <fmt/core.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

constexpr int k_most_digits = std::numeric_limits<double>::max_digits10;

/// Whether `rounded` compares with zero and with each limit as `value` does.
bool says_the_same(double rounded, double value, const std::vector<double>& limits) {
  const auto is_on_same_side = [&](double mark) { return (rounded <=> mark) == (value <=> mark); };
  return is_on_same_side(0) && std::ranges::all_of(limits, is_on_same_side);
}

double round_to_digits(double value, int digits) {
  if (std::abs(value) >= std::pow(10, digits - 1)) {
    return std::round(value);
  }
  return parse_decimal(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

}  // namespace

std::string format_number(double value, int digits, const std::vector<double>& limits) {
  while (digits < k_most_digits && !says_the_same(round_to_digits(value, digits), value, limits)) {
    ++digits;
  }
  return fmt::format("{}", round_to_digits(value, digits));
}

std::string format_decimal(double value, const std::vector<double>& limits) {
  for (int decimals = 1; decimals < k_most_digits; ++decimals) {
    std::string text = fmt::format("{:.{}f}", value, decimals);
    if (says_the_same(parse_decimal(text).value_or(value), value, limits)) {
      return text;
    }
  }
  return format_number(value, 1, limits);
}

std::string format_change(double change) {
  return (change < 0 ? "-" : "+") + format_decimal(std::abs(change));
}

}  // namespace ci_driver
