#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver {

/// A path pattern: `*`, `**`, `?`, `[a-z]`, `{a,b}`, a leading `!`. See docs/matrix.md.
class Pattern {
public:
  /// One step of matching.
  struct Token {
    enum class Kind {
      one,      ///< One byte of `bytes`.
      many,     ///< Any number of them.
      folders,  ///< Stands before the two tokens of a `**/`, which may be jumped over.
    };
    Kind kind = Kind::one;
    std::bitset<256> bytes;
  };
  using Sequence = std::vector<Token>;

  /// Throws a SyntaxError.
  [[nodiscard]] static Pattern parse(std::string_view text);
  /// Matches the file at `path`, whatever characters it has; with `below`, a folder's files too.
  [[nodiscard]] static Pattern exact(std::string_view path, bool below = false);

  [[nodiscard]] const std::string& text() const { return m_text; }
  [[nodiscard]] bool subtracts() const { return m_subtracts; }
  /// Returns the same pattern without its leading `!`.
  [[nodiscard]] Pattern adding() const;
  /// Returns a pattern that also matches everything below a folder that this one matches.
  [[nodiscard]] Pattern and_below() const;
  /// The pattern with its braces expanded. It matches a path if any one alternative matches the
  /// whole path.
  [[nodiscard]] const std::vector<Sequence>& alternatives() const { return m_alternatives; }

private:
  std::string m_text;
  bool m_subtracts = false;
  std::vector<Sequence> m_alternatives;
};

/// A set of paths: the last pattern that matches a path decides.
using Patterns = std::vector<Pattern>;

[[nodiscard]] bool has_wildcard(std::string_view text);

}  // namespace ci_driver
