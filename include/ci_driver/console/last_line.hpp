#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ci_driver::console {

/// Follows the output that a terminal is sent, to know where it has left the cursor.
class LastLine {
public:
  void add(std::string_view output);

  /// Whether the output ends with a newline, or there was none.
  [[nodiscard]] bool is_empty() const { return m_is_empty; }

  /// Whether the cursor can be moved away and back without harm to the output that follows. It
  /// cannot within a character or an escape sequence, or when the line exactly fills a row: a move
  /// cancels the pending wrap, and the next character would replace the last.
  [[nodiscard]] bool can_be_interrupted(std::size_t columns) const;

private:
  std::string m_text;  ///< Since the cursor was last in the first column.
  bool m_is_empty = true;
};

}  // namespace ci_driver::console
