#include "ci_driver/console/last_line.hpp"

#include <algorithm>
#include <optional>

#include "characters.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::console {
namespace {

/// A line that reaches this size is no longer followed, and so cannot be interrupted.
constexpr std::size_t k_longest_followed_line = 8192;

/// The escape sequence that `text` starts with, if it is complete and leaves the cursor in place.
std::optional<std::string> leading_escape(std::string_view text) {
  static const Regex stationary(R"(^(\x1b\[[0-?]*[mKhl])"  // A colour, an erasure or a mode.
                                R"(|\x1b\][^\a\x1b]*(?:\a|\x1b\\))"  // A title or a link.
                                R"(|\x1b[()][0-~]))");  // A character set, as `tput sgr0` selects.
  return stationary.capture(text);
}

/// Where `character` moves the cursor. At `columns`, a wrap is pending.
std::size_t column_after(std::string_view character, std::size_t column, std::size_t columns) {
  constexpr std::size_t tab = 8;
  if (character == "\t") {
    return std::max(column, std::min(column + tab - (column % tab), columns - 1));
  }
  if (character == "\b") {
    return std::max<std::size_t>(std::min(column, columns - 1), 1) - 1;
  }
  const std::size_t width =
      static_cast<unsigned char>(character.front()) < ' ' ? 0 : display_width(character);
  return column + width > columns ? width : column + width;
}

}  // namespace

void LastLine::add(std::string_view output) {
  if (output.empty()) {
    return;
  }
  m_is_empty = output.ends_with('\n');
  if (const std::size_t end = output.find_last_of("\r\n"); end != std::string_view::npos) {
    m_text.clear();
    output.remove_prefix(end + 1);
  }
  m_text += output.substr(0, k_longest_followed_line - m_text.size());
}

bool LastLine::can_be_interrupted(std::size_t columns) const {
  if (m_text.size() == k_longest_followed_line ||
      (!m_text.empty() && find_invalid_utf8(last_character(m_text)) != std::string_view::npos)) {
    return false;
  }
  std::size_t column = 0;
  for (std::string_view rest = m_text; !rest.empty();) {
    if (!rest.starts_with('\x1b')) {
      const std::string_view character = first_character(rest);
      column = column_after(character, column, columns);
      rest.remove_prefix(character.size());
    } else if (const auto escape = leading_escape(rest)) {
      rest.remove_prefix(escape->size());
    } else {
      return false;
    }
  }
  return column < columns;
}

}  // namespace ci_driver::console
