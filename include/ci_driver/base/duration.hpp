#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace ci_driver {

using Duration = std::chrono::duration<double>;

/// Parses `90s`, `30m`, `4h`, `7d`, `1.5h` or `1h30m`. Returns nothing for other text, and for
/// zero.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);

/// Formats a duration for people: `0.4s`, `12s`, `6m 52s`, `4h`.
[[nodiscard]] std::string format_duration(Duration duration);

/// The seconds in `ns`, `us`, `ms` or `s`. Returns nothing for other text.
[[nodiscard]] std::optional<double> seconds_in_unit(std::string_view unit);

/// When a day such as `2026-01-31` starts in UTC, in seconds since 1970. Returns nothing for other
/// text.
[[nodiscard]] std::optional<double> parse_day(std::string_view text);
/// The day in UTC that has this time, as `2026-01-31`.
[[nodiscard]] std::string format_day(double time);

[[nodiscard]] double seconds_since_1970();

class Stopwatch {
public:
  [[nodiscard]] Duration elapsed() const { return std::chrono::steady_clock::now() - m_start; }

private:
  std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
};

}  // namespace ci_driver
