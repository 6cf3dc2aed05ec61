#include "ci_driver/base/pattern.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

using Token = Pattern::Token;
using Bytes = std::bitset<256>;

constexpr std::size_t k_longest_pattern = 4096;
constexpr std::size_t k_most_alternatives = 1024;

Bytes byte_range(unsigned first, unsigned last) {
  return (~Bytes() >> (255 - last + first)) << first;
}

Token literal(char c) {
  return {Token::Kind::one, Bytes().set(static_cast<unsigned char>(c))};
}

Token anything() {
  return {Token::Kind::many, ~Bytes()};
}

Pattern::Sequence all_below(Pattern::Sequence folder) {
  folder.push_back(literal('/'));
  folder.push_back(anything());
  return folder;
}

/// One character: a byte that starts one, then the rest of its UTF-8 bytes.
void add_character(Pattern::Sequence& tokens, Bytes first) {
  const Bytes continuation = byte_range(0x80, 0xBF);
  tokens.push_back({Token::Kind::one, first.reset('/') & ~continuation});
  tokens.push_back({Token::Kind::many, continuation});
}

/// Where the class that opens at `open` closes. A `]` at its start is a member.
std::size_t class_end(std::string_view text, std::size_t open) {
  const bool negated = open + 1 < text.size() && has(std::string_view("!^"), text[open + 1]);
  const std::size_t close = text.find(']', open + (negated ? 3 : 2));
  if (close == std::string_view::npos) {
    throw SyntaxError(open, 1, "this '[' is never closed");
  }
  return close;
}

Bytes parse_class(std::string_view text, std::size_t open) {
  const std::size_t close = class_end(text, open);
  const bool negated = has(std::string_view("!^"), text[open + 1]);
  Bytes members;
  for (std::size_t at = open + (negated ? 2 : 1); at < close; ++at) {
    const std::size_t start = at;
    if (at + 2 < close && text[at + 1] == '-') {
      at += 2;
    }
    const auto first = static_cast<unsigned char>(text[start]);
    const auto last = static_cast<unsigned char>(text[at]);
    if (first >= 0x80 || last >= 0x80) {
      throw SyntaxError(open, close - open + 1, "a class holds ASCII alone; use {a,b} instead");
    }
    if (first > last) {
      throw SyntaxError(start, 3, "this range runs backwards");
    }
    members |= byte_range(first, last);
  }
  return negated ? ~members : members;
}

/// Turns `a{b,c}` into `ab` and `ac`. It reads the text as the user wrote it, so it also reports
/// syntax errors.
class BraceExpander {
public:
  BraceExpander(std::string_view text, std::size_t start) : m_text(text), m_at(start) {}

  Strings sequence(bool nested) {
    Strings results{""};
    while (m_at < m_text.size() && (!nested || !has(std::string_view(",}"), m_text[m_at]))) {
      const Strings endings = m_text[m_at] == '{' ? group() : Strings{std::string(atom())};
      if (results.size() * endings.size() > k_most_alternatives) {
        throw SyntaxError(0, m_text.size(),
                          fmt::format("more than {} alternatives", k_most_alternatives));
      }
      Strings longer;
      for (const std::string& start : results) {
        for (const std::string& ending : endings) {
          longer.push_back(start + ending);
        }
      }
      results = std::move(longer);
    }
    return results;
  }

private:
  Strings group() {
    const std::size_t open = m_at;
    if (++m_depth > 16) {
      throw SyntaxError(open, 1, "braces nest too deeply");
    }
    Strings choices;
    while (m_at < m_text.size() && m_text[m_at] != '}') {
      ++m_at;
      std::ranges::move(sequence(true), std::back_inserter(choices));
    }
    if (m_at == m_text.size()) {
      throw SyntaxError(open, 1, "this '{' is never closed");
    }
    ++m_at;
    --m_depth;
    return choices;
  }

  std::string_view atom() {
    const std::size_t start = m_at;
    if (m_text[m_at] == '}') {
      throw SyntaxError(m_at, 1, "this '}' closes nothing");
    }
    if (m_text[m_at] == '[') {
      parse_class(m_text, m_at);
      m_at = class_end(m_text, m_at);
    } else if (m_text[m_at] == '\\') {
      ++m_at;
      if (m_at == m_text.size() || is_letter(m_text[m_at]) || is_digit(m_text[m_at])) {
        throw SyntaxError(start, 1, "a backslash escapes a special character; folders take '/'");
      }
    }
    ++m_at;
    return m_text.substr(start, m_at - start);
  }

  std::string_view m_text;
  std::size_t m_at;
  int m_depth = 0;
};

/// Adds the run of stars that starts at `at`, and returns the position of the last byte it takes.
std::size_t add_stars(Pattern::Sequence& tokens, std::string_view text, std::size_t at) {
  const std::size_t end = std::min(text.find_first_not_of('*', at), text.size());
  if (end - at == 1) {
    tokens.push_back({Token::Kind::many, ~literal('/').bytes});
    return at;
  }
  if ((at == 0 || text[at - 1] == '/') && text.substr(end).starts_with('/')) {
    tokens.insert(tokens.end(), {{Token::Kind::folders, {}}, anything(), literal('/')});
    return end;
  }
  tokens.push_back(anything());
  return end - 1;
}

Pattern::Sequence tokenize(std::string_view text) {
  Pattern::Sequence tokens;
  for (std::size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '*': at = add_stars(tokens, text, at); break;
      case '?': add_character(tokens, ~Bytes()); break;
      case '\\': tokens.push_back(literal(text[++at])); break;
      case '[':
        add_character(tokens, parse_class(text, at));
        at = class_end(text, at);
        break;
      default: tokens.push_back(literal(text[at]));
    }
  }
  return tokens;
}

/// `path` without a leading `./` or `/`, and with `**` for a whole folder.
std::string from_root(std::string_view path, std::size_t pattern_size) {
  if (path == "." || path == "./" || path == "/") {
    return "**";
  }
  if (path.starts_with("./") || path.starts_with('/')) {
    path.remove_prefix(path.find('/') + 1);
  }
  std::string result = std::string(path) + (path.ends_with('/') ? "**" : "");
  for (const std::string_view segment : split(result, '/')) {
    if (segment.empty() || segment == "." || segment == "..") {
      throw SyntaxError(0, pattern_size,
                        segment.empty() ? "a name in it is empty"
                                        : "no path in a repository has '.' or '..' in it");
    }
  }
  return result;
}

}  // namespace

Pattern Pattern::parse(std::string_view text) {
  if (text.size() > k_longest_pattern) {
    throw SyntaxError(0, text.size(), fmt::format("longer than {} bytes", k_longest_pattern));
  }
  Pattern pattern;
  pattern.m_text = text;
  pattern.m_subtracts = text.starts_with('!');
  for (const std::string& choice :
       BraceExpander(text, pattern.m_subtracts ? 1 : 0).sequence(false)) {
    const std::string path = from_root(choice, text.size());
    pattern.m_alternatives.push_back(tokenize(path));
    if (!has_wildcard(path)) {
      pattern.m_alternatives.push_back(all_below(pattern.m_alternatives.back()));
    }
  }
  return pattern;
}

Pattern Pattern::exact(std::string_view path, bool below) {
  Pattern pattern;
  pattern.m_text = path;
  Sequence tokens;
  std::ranges::transform(path, std::back_inserter(tokens), literal);
  pattern.m_alternatives.push_back(tokens);
  if (below) {
    pattern.m_alternatives.push_back(all_below(tokens));
  }
  return pattern;
}

Pattern Pattern::adding() const {
  Pattern pattern = *this;
  pattern.m_subtracts = false;
  return pattern;
}

Pattern Pattern::and_below() const {
  Pattern pattern = *this;
  std::ranges::transform(m_alternatives, std::back_inserter(pattern.m_alternatives), all_below);
  return pattern;
}

bool has_wildcard(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (has(std::string_view("*?[{"), text[at])) {
      return true;
    }
  }
  return false;
}

}  // namespace ci_driver
