#include "ci_driver/base/size.hpp"

#include <cmath>

#include <fmt/format.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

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

std::string format_size(std::uint64_t bytes) {
  const double kibibytes = static_cast<double>(bytes) / 1024;
  if (bytes > 0 && kibibytes < 1024) {
    return fmt::format("{:.0f} KiB", std::ceil(kibibytes));
  }
  const double mebibytes = kibibytes / 1024;
  return mebibytes < 1024 ? fmt::format("{:.0f} MiB", mebibytes)
                          : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace ci_driver
