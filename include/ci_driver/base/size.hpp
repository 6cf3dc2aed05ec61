#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ci_driver {

/// Parses `512M`, `16G`, `16GiB` or `2T`. All units are powers of 1024.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);

/// A message that compares two sizes rounds the smaller down and the larger up, so that they never
/// look equal.
enum class Rounding { nearest, down, up };

/// "5 bytes", "1.4 KiB", "12 MiB", "79.6 GiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes, Rounding rounding = Rounding::nearest);

}  // namespace ci_driver
