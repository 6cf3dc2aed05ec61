#pragma once

#include <string>
#include <string_view>

namespace ci_driver {

/// `text` with a backslash before each of the characters in `special`.
[[nodiscard]] inline std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

}  // namespace ci_driver
