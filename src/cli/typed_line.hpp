#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

// Reads and continues a half-typed command line by a shell's rules of quoting. It expands nothing.
namespace ci_driver::cli {

/// zsh quotes as bash does. fish takes backslashes in single quotes too.
enum class Dialect { posix, fish };

enum class Quote : char { none = '\0', single_quote = '\'', double_quote = '"' };

/// A command line up to the cursor, with its quoting removed.
struct TypedLine {
  Strings words;        ///< Those that are finished.
  std::string partial;  ///< The word at the cursor, which may be empty.
  Quote open_quote = Quote::none;
};

[[nodiscard]] TypedLine read_typed_line(std::string_view text, Dialect dialect);

/// What to type in bash, inside `open_quote`, to add exactly `text` to a word and close the quote.
[[nodiscard]] std::string quote_for_bash(std::string_view text, Quote open_quote);

}  // namespace ci_driver::cli
