#pragma once

#include <cstddef>
#include <string_view>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::console {

/// The bytes of the first UTF-8 character of `text`, which is not empty.
[[nodiscard]] inline std::string_view first_character(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && is_continuation_byte(text[end])) {
    ++end;
  }
  return text.substr(0, end);
}

/// Likewise, of the last one.
[[nodiscard]] inline std::string_view last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && is_continuation_byte(text[start])) {
    --start;
  }
  return text.substr(start);
}

}  // namespace ci_driver::console
