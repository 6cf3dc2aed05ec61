#include "ci_driver/base/unicode.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>
#include <unistd.h>
#include <unistr.h>
#include <utf8proc.h>

#include "ci_driver/base/handle.hpp"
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

/// Returns nothing if the text is malformed.
std::optional<std::string> from_utf16(std::string_view bytes, std::endian order) {
  std::vector<std::uint16_t> units(bytes.size() / 2);
  if (order == std::endian::native) {
    std::memcpy(units.data(), bytes.data(), 2 * units.size());
  } else {
    ::swab(bytes.data(), units.data(), static_cast<ssize_t>(2 * units.size()));
  }
  std::size_t size = 0;
  const Handle<std::uint8_t, std::free> text(u16_to_u8(units.data(), units.size(), nullptr, &size));
  if (!text) {
    return std::nullopt;
  }
  return std::string(text.get(), text.get() + size);
}

std::string with_lf_line_ends(std::string_view text) {
  if (!contains(text, "\n")) {
    return replace_all(text, "\r", "\n");
  }
  return replace_all(replace_all(text, "\r\r\n", "\n"), "\r\n", "\n");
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

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE")) {
    bytes = from_utf16(bytes, std::endian::little).value_or(bytes);
  } else if (bytes.starts_with("\xFE\xFF")) {
    bytes = from_utf16(bytes, std::endian::big).value_or(bytes);
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::size_t start = 0;
  while (std::string_view(bytes).substr(start).starts_with(mark)) {
    start += mark.size();
  }
  bytes.erase(0, start);
  if (bytes.find('\r') != std::string::npos && bytes.find('\0') == std::string::npos) {
    return with_lf_line_ends(bytes);
  }
  return bytes;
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
