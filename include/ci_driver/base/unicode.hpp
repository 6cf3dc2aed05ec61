#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ci_driver {

/// Converts a text file's bytes to UTF-8 with LF line ends and no byte order mark. Bytes that are
/// like that already are not copied. UTF-16 is recognised by its byte order mark, and is left as it
/// is if it is malformed. Text with NUL bytes is not made of lines, so it keeps its CRs.
[[nodiscard]] std::string decode_text(std::string bytes);

/// The position of the first byte that is not valid UTF-8, or `npos`.
[[nodiscard]] std::size_t find_invalid_utf8(std::string_view text);

/// `bytes` as valid UTF-8, with each stray byte spelled `\xNN`.
[[nodiscard]] std::string valid_utf8(std::string_view bytes);

/// Like `valid_utf8`, with control characters spelled out too: one line that is safe on a terminal.
[[nodiscard]] std::string printable(std::string_view bytes);

/// Converts to upper case as .NET's ordinal comparison does, and therefore GitHub's expressions.
[[nodiscard]] std::string fold_case(std::string_view text);

/// How many terminal columns `text` takes.
[[nodiscard]] std::size_t display_width(std::string_view text);

/// `text` cut to at most `most` bytes, between characters and with "..." where it was cut.
[[nodiscard]] std::string abbreviate(std::string_view text, std::size_t most);

[[nodiscard]] constexpr bool is_continuation_byte(char c) {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

}  // namespace ci_driver
