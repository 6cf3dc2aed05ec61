#include "typed_line.hpp"

#include <cstddef>
#include <utility>

namespace ci_driver::cli {
namespace {

/// The characters that have a meaning in double quotes, unless a backslash comes first.
std::string_view special_in_double_quotes(Dialect dialect) {
  return dialect == Dialect::fish ? R"("\$)" : R"("\$`)";
}

/// Whether the backslash that `rest` follows is an escape, and not a character of the word.
bool is_escape(std::string_view rest, Quote quote, Dialect dialect) {
  if (quote == Quote::none) {
    return true;
  }
  if (quote == Quote::single_quote && dialect == Dialect::posix) {
    return false;
  }
  const std::string_view escaped =
      quote == Quote::single_quote ? R"('\)" : special_in_double_quotes(dialect);
  return rest.empty() || has(escaped, rest.front());
}

/// The quote that is open after `c`.
Quote quote_after(char c, Quote quote) {
  if (quote != Quote::none) {
    return c == static_cast<char>(quote) ? Quote::none : quote;
  }
  return c == '\'' || c == '"' ? static_cast<Quote>(c) : Quote::none;
}

bool is_plain_in_bash(char c) {
  return is_word({&c, 1}, "_@%+=:,./-") || static_cast<unsigned char>(c) >= 0x80;
}

std::string quote_character(char c, Quote quote) {
  const char mark = static_cast<char>(quote);
  // No backslash helps these two inside their quotes, so they go between two quoted parts.
  if ((quote == Quote::single_quote && c == '\'') || (quote == Quote::double_quote && c == '!')) {
    return {mark, '\\', c, mark};
  }
  const bool needs_backslash =
      (quote == Quote::none && !is_plain_in_bash(c)) ||
      (quote == Quote::double_quote && has(special_in_double_quotes(Dialect::posix), c));
  return needs_backslash ? std::string{'\\', c} : std::string{c};
}

}  // namespace

TypedLine read_typed_line(std::string_view text, Dialect dialect) {
  TypedLine line;
  bool is_in_word = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_blank = line.open_quote == Quote::none && has(std::string_view(" \t\n"), c);
    if (is_blank && is_in_word) {
      line.words.push_back(std::exchange(line.partial, {}));
    }
    is_in_word = !is_blank;
    if (c == '\\' && is_escape(text.substr(i + 1), line.open_quote, dialect)) {
      line.partial += text.substr(++i, 1);
    } else if (const Quote next = quote_after(c, line.open_quote); next != line.open_quote) {
      line.open_quote = next;
    } else if (!is_blank) {
      line.partial += c;
    }
  }
  return line;
}

std::string quote_for_bash(std::string_view text, Quote open_quote) {
  std::string quoted;
  for (const char c : text) {
    quoted += quote_character(c, open_quote);
  }
  if (open_quote != Quote::none) {
    quoted += static_cast<char>(open_quote);
  }
  return quoted;
}

}  // namespace ci_driver::cli
