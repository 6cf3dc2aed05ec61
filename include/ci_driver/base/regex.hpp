#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace ci_driver {

/// A regular expression in RE2's syntax. Matching takes linear time, whatever the text.
class Regex {
public:
  /// Throws a UserError if `pattern` is invalid.
  explicit Regex(const std::string& pattern);

  [[nodiscard]] int groups() const;
  [[nodiscard]] bool found_in(std::string_view text) const;
  /// Finds the first match in `text`, and returns what its first group captured.
  [[nodiscard]] std::optional<std::string> capture(std::string_view text) const;

private:
  std::shared_ptr<const re2::RE2> m_compiled;
};

}  // namespace ci_driver
