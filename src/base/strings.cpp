#include "ci_driver/base/strings.hpp"

#include <bitset>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/core.h>

namespace ci_driver {
namespace {

constexpr std::string_view k_space = " \t\r\n\f\v";

template <typename Number>
std::optional<Number> parse_whole(std::string_view text, auto... options) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, options...);
  if (error != std::errc{} || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

std::string value_or(const StringMap& map, std::string_view key, std::string_view fallback) {
  const auto found = map.find(key);
  return found == map.end() ? std::string(fallback) : found->second;
}

bool is_word(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || is_digit(c) || has(others, c);
  });
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::size_t find_quickly(std::string_view text, std::string_view part, std::size_t from) {
  const void* found = from < text.size()
                          ? ::memmem(&text[from], text.size() - from, part.data(), part.size())
                          : nullptr;
  return found ? static_cast<std::size_t>(static_cast<const char*>(found) - text.data())
               : std::string_view::npos;
}

std::string_view trim_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(k_space) + 1);
}

std::string_view trim(std::string_view text) {
  return trim_end(text.substr(std::min(text.find_first_not_of(k_space), text.size())));
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

std::string lower_ascii(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.push_back(text);
  return pieces;
}

Strings words(std::string_view text, std::string_view separators) {
  std::bitset<256> table;
  for (const char c : separators) {
    table.set(static_cast<unsigned char>(c));
  }
  const auto separates = [&](char c) -> bool { return table[static_cast<unsigned char>(c)]; };
  Strings found;
  for (const char* at = text.begin();
       (at = std::find_if_not(at, text.end(), separates)) != text.end();) {
    const char* const start = std::exchange(at, std::find_if(at, text.end(), separates));
    found.emplace_back(start, at);
  }
  return found;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) {
      joined += separator;
    }
    joined += part;
  }
  return joined;
}

std::string join_some(const Strings& parts, std::size_t most) {
  if (parts.size() <= most) {
    return join(parts, ", ");
  }
  const Strings shown(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(most));
  return fmt::format("{} and {} more", join(shown, ", "), parts.size() - most);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_quote(std::string_view word) {
  if (is_word(word, "_@%+=:,./-")) {
    return std::string(word);
  }
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

std::string shell_join(const Strings& arguments) {
  Strings quoted;
  std::ranges::transform(arguments, std::back_inserter(quoted), shell_quote);
  return join(quoted, " ");
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  if (!has(pattern, '*')) {
    return pattern == text;
  }
  const auto pieces = split(pattern, '*');
  if (!text.starts_with(pieces.front())) {
    return false;
  }
  text.remove_prefix(pieces.front().size());
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const auto at = text.find(pieces[i]);
    if (at == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(at + pieces[i].size());
  }
  return text.ends_with(pieces.back());
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  return parse_whole<std::uint64_t>(text, base);
}

std::optional<double> parse_decimal(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace ci_driver
