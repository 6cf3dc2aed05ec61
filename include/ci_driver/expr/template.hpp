#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/expr/expression.hpp"

namespace ci_driver::expr {

/// Text with `${{ }}` in it.
class Template {
public:
  /// Literal text, and the expression that follows it.
  struct Part {
    std::string text;
    std::optional<Expression> expression = {};
    std::size_t offset = 0;  ///< Of the expression's source, within the template's.
  };
  using Dialect = Expression::Dialect;

  /// Parses text that may contain expressions. Throws a SyntaxError.
  [[nodiscard]] static Template parse(std::string_view source, Dialect dialect = Dialect::ours);
  /// Parses an `if`: one expression, with or without the braces. Throws a SyntaxError.
  [[nodiscard]] static Template parse_condition(std::string_view source,
                                                Dialect dialect = Dialect::ours);

  /// If the template is one expression and nothing else, returns that expression's value with its
  /// type. Otherwise returns the text that `render` gives.
  [[nodiscard]] Value evaluate(const Context& context) const;
  /// Replaces each expression by its value. Text is inserted as it is, and a list as shell-quoted
  /// words.
  [[nodiscard]] std::string render(const Context& context) const;

  [[nodiscard]] const std::string& source() const { return m_source; }
  [[nodiscard]] const std::vector<Part>& parts() const { return m_parts; }
  [[nodiscard]] bool is_constant() const;
  /// Whether none of its expressions reads what is unknown.
  [[nodiscard]] bool is_known(const Context& context) const;
  /// What its expressions carry: see `Expression::carried`.
  [[nodiscard]] std::vector<Reference> carried() const;
  /// The template's only expression; null if it has any other text, or none.
  [[nodiscard]] const Expression* sole_expression() const;

private:
  std::string m_source;
  std::vector<Part> m_parts;
};

/// A value as `Template::render` puts it into text.
[[nodiscard]] std::string interpolate(const Value& value);

}  // namespace ci_driver::expr
