#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace ci_driver::cutoff {

/// A logical line of Python: brackets, strings and backslashes may join several lines into one.
struct PythonLine {
  std::size_t first_line;
  std::size_t last_line;
  std::size_t indent;
  std::string_view text = {};  ///< All of those lines, without the last newline.
  /// Words, whole strings, and single characters of anything else. It has at least one.
  std::vector<std::string_view> tokens = {};
  /// The blank and comment-only lines within its brackets, each with its newline.
  std::vector<std::string_view> gaps = {};
};

/// Whether a character may be part of a name, a keyword or a number.
[[nodiscard]] bool is_python_word_part(char c);

/// The lines of `text` that have code. They point into `text`, which must have LF line ends. Throws
/// a UserError where strings or brackets do not pair up.
[[nodiscard]] std::vector<PythonLine> python_lines(std::string_view text);

}  // namespace ci_driver::cutoff
