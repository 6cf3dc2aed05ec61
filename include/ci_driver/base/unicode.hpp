#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ci_driver {

/// A text file's bytes as its author saw them: UTF-16 converted, no byte order mark, LF line ends.
[[nodiscard]] std::string decode_text(std::string_view bytes);

/// Where the first byte that is not UTF-8 lies, or `npos`.
[[nodiscard]] std::size_t find_invalid_utf8(std::string_view text);

/// `bytes` as valid UTF-8, with each stray byte spelled `\xNN`.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);

/// Like `valid_utf8`, with control characters spelled out too: one line that is safe on a terminal.
[[nodiscard]] std::string printable(std::string_view bytes);

/// The upper case that .NET's ordinal comparison uses, and so GitHub's expressions.
[[nodiscard]] std::string fold_case(std::string_view text);

/// How many terminal columns `text` takes.
[[nodiscard]] std::size_t display_width(std::string_view text);

/// `text` cut to at most `most` bytes, between characters and with "..." where it was cut.
[[nodiscard]] std::string abbreviate(std::string_view text, std::size_t most);

[[nodiscard]] constexpr bool is_continuation_byte(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

}  // namespace ci_driver
