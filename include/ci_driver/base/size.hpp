#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ci_driver {

/// Parses `512M`, `16G`, `16GiB` or `2T`. All units are powers of 1024.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);
/// "12 KiB", "1.5 GiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);

}  // namespace ci_driver
