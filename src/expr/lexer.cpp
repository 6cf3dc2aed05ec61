#include <array>
#include <limits>

#include "ci_driver/base/error.hpp"
#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

constexpr std::string_view k_space = " \t\r\n";
constexpr std::string_view k_number_ends = " \t\r\n()[],!<>=&|";
constexpr std::string_view k_name_ends = " \t\r\n()[],!<>=&|.";
constexpr std::array<std::string_view, 16> k_symbols{"==", "!=", "<=", ">=", "&&", "||", "(", ")",
                                                     "[",  "]",  ",",  "!",  "<",  ">",  "*", "."};

Token read_string(std::string_view source, std::size_t start) {
  std::size_t close = source.find('\'', start + 1);
  while (close != std::string_view::npos && source.substr(close).starts_with("''")) {
    close = source.find('\'', close + 2);
  }
  if (close == std::string_view::npos) {
    throw SyntaxError(start, source.size() - start, "this string is never closed");
  }
  return {Token::Kind::literal, source.substr(start, close - start + 1), start,
          replace_all(source.substr(start + 1, close - start - 1), "''", "'")};
}

std::optional<Value> keyword(std::string_view word) {
  if (word == "true" || word == "false") {
    return word == "true";
  }
  if (word == "NaN") {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (word == "Infinity") {
    return std::numeric_limits<double>::infinity();
  }
  return word == "null" ? std::optional(Value()) : std::nullopt;
}

std::string why_not_a_name(std::string_view word) {
  if (word.starts_with('"')) {
    return "strings take single quotes";
  }
  if (has(std::string_view("=&|"), word.front())) {
    return fmt::format("'{0}' is no operator; did you mean '{0}{0}'?", word.front());
  }
  return fmt::format("unexpected '{}'", word);
}

Token read_token(std::string_view source, std::size_t at, const Token* previous) {
  const std::string_view rest = source.substr(at);
  if (rest.front() == '\'') {
    return read_string(source, at);
  }
  const bool follows_value = previous && (previous->kind != Token::Kind::symbol ||
                                          has(std::string_view(")]*"), previous->text.front()));
  if (is_digit(rest.front()) || rest.front() == '-' || rest.front() == '+' ||
      (rest.front() == '.' && !follows_value)) {
    const std::string_view text = rest.substr(0, rest.find_first_of(k_number_ends));
    if (const auto number = parse_number(text)) {
      return {Token::Kind::literal, text, at, *number};
    }
    throw SyntaxError(at, text.size(), fmt::format("'{}' is not a number", text));
  }
  for (const std::string_view symbol : k_symbols) {
    if (rest.starts_with(symbol)) {
      return {Token::Kind::symbol, symbol, at};
    }
  }
  const std::string_view word = rest.substr(0, rest.find_first_of(k_name_ends, 1));
  if (!is_word(word, "_-")) {
    throw SyntaxError(at, word.size(), why_not_a_name(word));
  }
  const auto value = previous && previous->text == "." ? std::nullopt : keyword(word);
  return {value ? Token::Kind::literal : Token::Kind::name, word, at, value.value_or(Value())};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  std::size_t at = source.find_first_not_of(k_space);
  while (at != std::string_view::npos) {
    tokens.push_back(read_token(source, at, tokens.empty() ? nullptr : &tokens.back()));
    at = source.find_first_not_of(k_space, at + tokens.back().text.size());
  }
  tokens.emplace_back().offset = trim_end(source).size();
  return tokens;
}

}  // namespace ci_driver::expr
