#include "words.hpp"

#include <functional>

#include <fmt/core.h>

namespace ci_driver::importer {
namespace {

bool is_word_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

}  // namespace

bool has_word(std::string_view text, std::string_view word) {
  for (auto at = text.find(word); !word.empty() && at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_word_character(text[at - 1])) &&
        (end == text.size() || !is_word_character(text[end]))) {
      return true;
    }
  }
  return false;
}

Strings lines_of(std::string_view text) {
  Strings lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) {
      lines.emplace_back(trim(line));
    }
  }
  return lines;
}

bool is_plain_word(std::string_view text) {
  return is_word(text, "_./:@+=,-");
}

std::string as_name(std::string_view text) {
  constexpr std::size_t longest = 32;
  std::string spaced = lower_ascii(text);
  std::ranges::replace_if(spaced, std::not_fn(is_word_character), ' ');
  std::string name;
  for (const std::string& word : words(spaced)) {
    if (!name.empty() && name.size() + word.size() >= longest) {
      break;
    }
    name += (name.empty() ? "" : "-") + word.substr(0, longest);
  }
  return name.empty() ? "unnamed" : name;
}

UniqueNames::UniqueNames(const Strings& taken) {
  std::ranges::transform(taken, std::inserter(m_taken, m_taken.end()), lower_ascii);
}

std::string UniqueNames::claim(const Strings& choices, std::string_view separator) {
  for (std::size_t i = 0;; ++i) {
    std::string name = i < choices.size() ? choices[i]
                                          : fmt::format("{}{}{}", choices.back(), separator,
                                                        i - choices.size() + 2);
    if (m_taken.insert(lower_ascii(name)).second) {
      return name;
    }
  }
}

}  // namespace ci_driver::importer
