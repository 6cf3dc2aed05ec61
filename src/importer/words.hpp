#pragma once

#include <set>

#include "ci_driver/base/strings.hpp"

// Finding words in scripts, and making names of them.
namespace ci_driver::importer {

/// Whether `word` stands in `text` with no letter, digit or `_` beside it.
[[nodiscard]] bool has_word(std::string_view text, std::string_view word);
/// The lines of `text` that are not blank, trimmed.
[[nodiscard]] Strings lines_of(std::string_view text);

/// Whether a shell takes `text` as one word that means itself, with or without quotes.
[[nodiscard]] bool is_plain_word(std::string_view text);

/// Appends those of `more` that `list` lacks.
void add_all(auto& list, const auto& more) {
  for (const auto& item : more) {
    add_unique(list, item);
  }
}

/// Lower-case words joined by `-`, short enough for a name.
[[nodiscard]] std::string as_name(std::string_view text);

/// Hands out names that differ from each other, even if case is ignored.
class UniqueNames {
public:
  explicit UniqueNames(const Strings& taken = {});
  /// The first of `choices` that is free, or else the last with a number.
  [[nodiscard]] std::string claim(const Strings& choices, std::string_view separator = "-");

private:
  std::set<std::string> m_taken;
};

}  // namespace ci_driver::importer
