#include "ci_driver/base/unicode.hpp"

#include <array>

#include <fmt/core.h>
#include <utf8proc.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

using CodePoint = utf8proc_int32_t;
constexpr CodePoint k_stray_byte = -1;

/// Calls `visit(code point, its bytes)` for each character, and for each stray byte.
void for_each_character(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    CodePoint point = static_cast<unsigned char>(text.front());
    utf8proc_ssize_t size = 1;
    if (point >= 0x80) {
      size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                              static_cast<utf8proc_ssize_t>(text.size()), &point);
    }
    const std::size_t taken = size > 0 ? static_cast<std::size_t>(size) : 1;
    visit(size > 0 ? point : k_stray_byte, text.substr(0, taken));
    text.remove_prefix(taken);
  }
}

void append_character(std::string& text, CodePoint point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(point, bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> CodePoint {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8) | second : (second << 8) | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    CodePoint point = unit(at);
    if ((point & 0xFC00) == 0xD800 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_character(text, point);
  }
  return text;
}

std::string spell_out(std::string_view text, bool (*unwanted)(CodePoint)) {
  std::string result;
  result.reserve(text.size());
  for_each_character(text, [&](CodePoint point, std::string_view bytes) {
    if (!unwanted(point)) {
      result += bytes;
      return;
    }
    for (const char byte : bytes) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  });
  return result;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string converted;
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (big_endian || bytes.starts_with("\xFF\xFE")) {
    converted = from_utf16(bytes, big_endian);
    bytes = converted;
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  while (bytes.starts_with(mark)) {
    bytes.remove_prefix(mark.size());
  }
  if (!has(bytes, '\n')) {
    return replace_all(bytes, "\r", "\n");
  }
  return replace_all(replace_all(bytes, "\r\r\n", "\n"), "\r\n", "\n");
}

std::size_t find_invalid_utf8(std::string_view text) {
  std::size_t first = std::string_view::npos;
  for_each_character(text, [&](CodePoint point, std::string_view bytes) {
    if (point == k_stray_byte) {
      first = std::min(first, static_cast<std::size_t>(bytes.data() - text.data()));
    }
  });
  return first;
}

std::string valid_utf8(std::string_view bytes) {
  return spell_out(bytes, [](CodePoint point) { return point == k_stray_byte; });
}

std::string printable(std::string_view bytes) {
  return spell_out(bytes,
                   [](CodePoint point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); });
}

std::string fold_case(std::string_view text) {
  std::string folded;
  for_each_character(text, [&](CodePoint point, std::string_view bytes) {
    if (point >= 0 && point < 0x80) {
      folded += static_cast<char>(point >= 'a' && point <= 'z' ? point - 'a' + 'A' : point);
      return;
    }
    const CodePoint upper = point == k_stray_byte ? point : utf8proc_toupper(point);
    // Nothing outside ASCII folds into it: the Turkish dotless i is not an I.
    if (upper == point || upper < 0x80) {
      folded += bytes;
    } else {
      append_character(folded, upper);
    }
  });
  return folded;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text, [&](CodePoint point, std::string_view /*bytes*/) {
    width += point < 0x80 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(point));
  });
  return width;
}

std::string abbreviate(std::string_view text, std::size_t most) {
  if (text.size() <= most) {
    return std::string(text);
  }
  constexpr std::string_view dots = "...";
  std::size_t end = most - std::min(most, dots.size());
  while (end > 0 && is_continuation_byte(text[end])) {
    --end;
  }
  return std::string(text.substr(0, end)).append(dots);
}

}  // namespace ci_driver
