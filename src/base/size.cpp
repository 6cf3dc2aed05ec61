#include "ci_driver/base/size.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

double round_to_decimals(double amount, int decimals, Rounding rounding) {
  const double scale = std::pow(10, decimals);
  if (rounding == Rounding::nearest) {
    return std::round(amount * scale) / scale;
  }
  return (rounding == Rounding::up ? std::ceil(amount * scale) : std::floor(amount * scale)) /
         scale;
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::string_view units = "KMGT";
  const std::size_t unit = std::min(text.find_first_of(units), text.size());
  const auto amount = parse_decimal(trim(text.substr(0, unit)));
  if (!amount || *amount < 0 || *amount > 1e6 || unit == text.size() ||
      !has(Strings{"", "B", "iB"}, text.substr(unit + 1))) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(
      std::ldexp(*amount, 10 * static_cast<int>(units.find(text[unit]) + 1)));
}

std::string format_size(std::uint64_t bytes, Rounding rounding) {
  constexpr std::array<std::string_view, 4> units{"KiB", "MiB", "GiB", "TiB"};
  constexpr std::size_t gibibytes = 2;
  if (bytes < 1024) {
    return count_of(bytes, "byte");
  }
  auto amount = static_cast<double>(bytes);
  for (std::size_t unit = 0;; ++unit) {
    amount /= 1024;
    const int decimals = amount < 10 || unit >= gibibytes ? 1 : 0;
    const double rounded = round_to_decimals(amount, decimals, rounding);
    if (rounded < 1024 || unit + 1 == units.size()) {
      return fmt::format("{:.{}f} {}", rounded, decimals, units.at(unit));
    }
  }
}

}  // namespace ci_driver
