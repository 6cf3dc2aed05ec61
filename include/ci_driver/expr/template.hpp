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

  /// These throw a SyntaxError.
  [[nodiscard]] static Template parse(std::string_view source, Dialect dialect = Dialect::ours);
  /// An `if`: one expression, with or without the braces.
  [[nodiscard]] static Template parse_condition(std::string_view source,
                                                Dialect dialect = Dialect::ours);

  /// The expression's own value where there is one and no other text; else as `render`.
  [[nodiscard]] Value evaluate(const Context& context) const;
  /// Text goes in as it is, and a list as shell-quoted words.
  [[nodiscard]] std::string render(const Context& context) const;

  [[nodiscard]] const std::string& source() const { return m_source; }
  [[nodiscard]] const std::vector<Part>& parts() const { return m_parts; }
  [[nodiscard]] bool is_constant() const;
  /// Whether none of its expressions reads what is unknown.
  [[nodiscard]] bool is_known(const Context& context) const;
  /// Its one expression, if it has no other text.
  [[nodiscard]] const Expression* sole_expression() const;

private:
  std::string m_source;
  std::vector<Part> m_parts;
};

/// A value as `Template::render` puts it into text.
[[nodiscard]] std::string interpolate(const Value& value);

}  // namespace ci_driver::expr
