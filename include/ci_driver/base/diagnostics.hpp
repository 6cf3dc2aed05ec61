#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "ci_driver/base/terminal.hpp"

namespace ci_driver {

/// A file's name and text, to which Spans point.
struct Source {
  std::string name;
  std::string text;
};

/// A range of bytes in a Source.
struct Span {
  std::shared_ptr<const Source> source = {};
  std::size_t offset = 0;
  std::size_t length = 0;

  [[nodiscard]] std::size_t line() const;    ///< From 1.
  [[nodiscard]] std::size_t column() const;  ///< From 1, in characters.
  [[nodiscard]] std::string where() const;   ///< `file:line:col`
  bool operator==(const Span&) const = default;
};

/// A value, and where the user wrote it.
template <typename T>
struct Located {
  T value = {};
  Span span = {};
};

[[nodiscard]] Strings values_of(const std::vector<Located<std::string>>& words);

enum class Severity { warning, error };

struct Diagnostic {
  Severity severity;
  Span span;
  std::string message;
  std::string hint;
};

/// Collects the errors and warnings about a file, so that they can be reported together.
class Diagnostics {
public:
  void error(const Span& span, std::string message, std::string hint = {});
  void warning(const Span& span, std::string message, std::string hint = {});

  [[nodiscard]] std::size_t count(Severity severity) const;
  [[nodiscard]] bool has_errors() const { return count(Severity::error) > 0; }
  /// The diagnostics in source order. The same message at the same place is listed once.
  [[nodiscard]] const std::vector<Diagnostic>& all() const { return m_findings; }

private:
  void add(Diagnostic finding);

  std::vector<Diagnostic> m_findings;
};

/// Formats a diagnostic: `file:line:col: error: message`, the source line, a caret and the hint.
[[nodiscard]] std::string render(const Diagnostic& finding, const Painter& paint);

}  // namespace ci_driver
