#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// The spellings of an enum whose values count up from 0, for files and messages.
template <typename Enum, std::size_t Count>
struct Names {
  std::array<std::string_view, Count> spellings;

  [[nodiscard]] std::string operator()(Enum value) const {
    return std::string(spellings.at(static_cast<std::size_t>(value)));
  }

  [[nodiscard]] std::optional<Enum> parse(std::string_view text) const {
    const auto found = std::ranges::find(spellings, text);
    return found == spellings.end() ? std::nullopt
                                    : std::optional(static_cast<Enum>(found - spellings.begin()));
  }

  /// Like `parse`, but throws a UserError that names `what` if the text is unknown.
  [[nodiscard]] Enum require(std::string_view text, std::string_view what) const {
    if (const auto value = parse(text)) {
      return *value;
    }
    throw UserError("unknown {} '{}'", what, text);
  }

  [[nodiscard]] Strings all() const { return {spellings.begin(), spellings.end()}; }
};

}  // namespace ci_driver
