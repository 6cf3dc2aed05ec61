#include "python_lines.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

// The rules are those of "Lexical analysis" in the Python Language Reference. An f-string is read
// as Python 3.12 does, which takes all that earlier versions do.
namespace ci_driver::cutoff {
namespace {

constexpr std::size_t k_tab_width = 8;
constexpr std::size_t k_deepest_field = 200;
constexpr std::string_view k_openers = "([{";
constexpr std::string_view k_closers = ")]}";

bool is_string_prefix(std::string_view word) {
  static constexpr std::array<std::string_view, 12> k_prefixes{"",  "r",  "u",  "b", "br", "rb",
                                                               "f", "fr", "rf", "t", "tr", "rt"};
  return has(k_prefixes, lower_ascii(word));
}

/// Follows one token into `expected`, the closing brackets that are still to come.
void pair_brackets(std::string_view token, std::string& expected) {
  if (const std::size_t kind = k_openers.find(token.front()); kind != std::string_view::npos) {
    expected += k_closers[kind];
  } else if (has(k_closers, token.front())) {
    if (!expected.ends_with(token)) {
      throw UserError("a '{}' closes nothing", token);
    }
    expected.pop_back();
  }
}

class PythonLexer {
public:
  explicit PythonLexer(std::string_view text) : m_text(text) {}

  std::vector<PythonLine> lines() && {
    std::vector<PythonLine> lines;
    std::size_t number = 1;
    while (m_at < m_text.size()) {
      const std::size_t start = m_at;
      PythonLine line{number, number, read_indent()};
      read_code(line);
      line.text = m_text.substr(start, m_at - start);
      line.last_line += static_cast<std::size_t>(std::ranges::count(line.text, '\n'));
      number = line.last_line + 1;
      take("\n");
      if (!line.tokens.empty()) {
        lines.push_back(std::move(line));
      }
    }
    return lines;
  }

private:
  struct StringKind {
    std::string_view quote;
    bool is_raw;
    bool has_fields;
  };

  [[nodiscard]] char peek() const { return m_at < m_text.size() ? m_text[m_at] : '\0'; }
  [[nodiscard]] bool sees(std::string_view text) const {
    return m_text.substr(m_at).starts_with(text);
  }

  bool take(std::string_view text) {
    const bool is_there = sees(text);
    m_at += is_there ? text.size() : 0;
    return is_there;
  }

  char take_any() {
    if (m_at == m_text.size()) {
      throw UserError("a string or a bracket is never closed");
    }
    return m_text[m_at++];
  }

  std::size_t read_indent() {
    for (std::size_t column = 0;; ++m_at) {
      switch (peek()) {
        case ' ': ++column; break;
        case '\t': column += k_tab_width - (column % k_tab_width); break;
        case '\f': column = 0; break;
        case '\\': throw UserError("versions of Python differ on a backslash in an indent");
        default: return column;
      }
    }
  }

  /// Stops at a token, or at the newline that no backslash escapes.
  void skip_space() {
    do {
      m_at = std::min(m_text.find_first_not_of(" \t\f", m_at), m_text.size());
    } while (take("\\\n"));
    if (peek() == '#') {
      m_at = std::min(m_text.find('\n', m_at), m_text.size());
    }
  }

  void read_code(PythonLine& line) {
    std::string expected;
    std::size_t row = m_at;
    bool row_has_code = false;
    for (skip_space(); !expected.empty() || (m_at < m_text.size() && peek() != '\n');
         skip_space()) {
      if (take("\n")) {
        if (!row_has_code) {
          line.gaps.push_back(m_text.substr(row, m_at - row));
        }
        row = m_at;
        row_has_code = false;
      } else {
        pair_brackets(line.tokens.emplace_back(read_token()), expected);
        row_has_code = true;
      }
    }
  }

  std::string_view read_token() {
    const std::size_t start = m_at;
    while (is_python_word_part(peek())) {
      ++m_at;
    }
    const std::string_view word = m_text.substr(start, m_at - start);
    if ((peek() == '"' || peek() == '\'') && is_string_prefix(word)) {
      skip_string(lower_ascii(word));
    } else if (word.empty() && take_any() == '\\') {
      throw UserError("a backslash is not at the end of its line");
    }
    return m_text.substr(start, m_at - start);
  }

  void skip_string(const std::string& prefix) {
    const bool is_triple = sees(R"(""")") || sees("'''");
    const StringKind kind{m_text.substr(m_at, is_triple ? 3 : 1), has(prefix, 'r'),
                          has(prefix, 'f') || has(prefix, 't')};
    m_at += kind.quote.size();
    while (!take(kind.quote)) {
      if (peek() == '\n' && !is_triple) {
        throw UserError("a string is not closed on its line");
      }
      if (!take("{{")) {
        skip_in_string(kind);
      }
    }
  }

  /// Skips a character, an escape or a replacement field.
  void skip_in_string(const StringKind& kind) {
    const char c = take_any();
    if (c == '{' && kind.has_fields) {
      skip_field(kind);
    } else if (c == '\\' && kind.has_fields && !kind.is_raw && take("N{")) {
      m_at = std::min(m_text.find('}', m_at), m_text.size());
      take_any();
    } else if (c == '\\' && peek() != '{' && peek() != '}') {
      take_any();
    }
  }

  /// Skips an expression, its format and the closing brace.
  void skip_field(const StringKind& kind) {
    if (++m_open_fields > k_deepest_field) {
      throw UserError("f-strings nest too deeply");
    }
    std::string expected;
    for (skip_space(); !expected.empty() || (peek() != ':' && peek() != '}'); skip_space()) {
      pair_brackets(read_token(), expected);
    }
    while (!take("}")) {
      if (sees(kind.quote)) {
        throw UserError("a field of an f-string is never closed");
      }
      skip_in_string(kind);
    }
    --m_open_fields;
  }

  std::string_view m_text;
  std::size_t m_at = 0;
  std::size_t m_open_fields = 0;
};

}  // namespace

bool is_python_word_part(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

std::vector<PythonLine> python_lines(std::string_view text) {
  return PythonLexer(text).lines();
}

}  // namespace ci_driver::cutoff
