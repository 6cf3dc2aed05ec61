#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string, std::less<>>;

[[nodiscard]] bool has(const auto& range, const auto& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

void add_unique(auto& list, const auto& value) {
  if (!has(list, value)) {
    list.emplace_back(value);
  }
}

/// Keeps only the preferred elements, unless there are none.
void prefer(auto& list, const auto& is_preferred) {
  if (std::ranges::any_of(list, is_preferred)) {
    std::erase_if(list, [&](const auto& item) { return !is_preferred(item); });
  }
}

/// The element whose `name` is `name`, or null.
[[nodiscard]] auto* find_named(auto& range, std::string_view name) {
  const auto found =
      std::ranges::find_if(range, [&](const auto& item) { return item.name == name; });
  return found == std::end(range) ? nullptr : &*found;
}

[[nodiscard]] Strings names_of(const auto& range) {
  Strings names;
  for (const auto& item : range) {
    names.emplace_back(item.name);
  }
  return names;
}

[[nodiscard]] std::string value_or(const StringMap& map, std::string_view key,
                                   std::string_view fallback = {});

[[nodiscard]] constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

[[nodiscard]] constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Whether `text` is not empty, and has only ASCII letters, digits and the characters of `others`.
[[nodiscard]] bool is_word(std::string_view text, std::string_view others);
[[nodiscard]] bool is_hex(std::string_view text, std::size_t digits);
[[nodiscard]] bool contains(std::string_view text, std::string_view part);
/// Like `text.find`, but several times faster in a long text in which `part`'s first byte is
/// common.
[[nodiscard]] std::size_t find_quickly(std::string_view text, std::string_view part,
                                       std::size_t from = 0);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string_view trim_end(std::string_view text);
[[nodiscard]] std::string_view first_line(std::string_view text);
[[nodiscard]] std::string lower_ascii(std::string_view text);
[[nodiscard]] std::string replace_all(std::string_view text, std::string_view from,
                                      std::string_view to);

/// Every piece between separators, empty ones too.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
/// Splits at each of the characters in `separators`, and leaves out empty pieces.
[[nodiscard]] Strings words(std::string_view text, std::string_view separators = " \t\r\n");
[[nodiscard]] std::string join(const Strings& parts, std::string_view separator);
/// "a, b, c and 2 more".
[[nodiscard]] std::string join_some(const Strings& parts, std::size_t most);
/// "1 cell", "2 cells".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

/// Quotes `word` for a POSIX shell, unless it is safe as it is.
[[nodiscard]] std::string shell_quote(std::string_view word);
[[nodiscard]] std::string shell_join(const Strings& arguments);

/// Whether `text` matches `pattern`, in which `*` stands for anything.
[[nodiscard]] bool matches_wildcard(std::string_view pattern, std::string_view text);

[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);
/// Parses a finite decimal number.
[[nodiscard]] std::optional<double> parse_decimal(std::string_view text);

}  // namespace ci_driver
