#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/expr/value.hpp"

namespace ci_driver::expr {

/// GitHub's limit on an expression's source.
inline constexpr std::size_t k_longest_expression = 21'000;

/// What an expression is evaluated against.
struct Context {
  Object names;
  bool failed = false;  ///< For `failure()` and `success()`.
  /// Names, and members such as `needs.llvm`, whose real values are not known yet. Their values in
  /// `names` are placeholders.
  Strings unknown = {};

  /// Adds a name, or replaces its value.
  Context& set(std::string_view name, Value value);
  /// The value of a name, or null.
  [[nodiscard]] Value get(std::string_view name) const;
  /// The same, as if a stage had failed, or as if none had.
  [[nodiscard]] Context with_failed(bool has_failed) const { return {names, has_failed, unknown}; }
};

/// A name in an expression's source.
struct Name {
  std::string name;
  std::size_t offset;
  std::size_t length;
};

/// A context name and the members that are written out after it: `platform.vars['rocm']`.
struct Reference {
  std::vector<Name> path;
  std::size_t end;  ///< Just past its last character.

  [[nodiscard]] const Name& root() const { return path.front(); }
  [[nodiscard]] Strings lower_path() const;
  /// Whether it names this member of its context, or the whole context.
  [[nodiscard]] bool covers(std::string_view member) const;
  /// The referenced value, or null if the context lacks it.
  [[nodiscard]] Value resolve(const Context& context) const;
};

/// A reference that is compared with a literal, by `==`, `!=` or `contains`.
struct Comparison {
  Reference reference;
  Value literal;
  std::size_t offset;  ///< Of the literal.
  std::size_t length;
  bool is_search;  ///< `contains(reference, literal)`
};

/// The value of a condition, which is `maybe` if it depends on values that are not known yet.
enum class Truth { no, maybe, yes };

struct Node;

/// A parsed expression: the text between `${{` and `}}`.
class Expression {
public:
  /// Which functions exist. ci-driver's dialect adds `matches` and `split`. GitHub's has
  /// `hashFiles`, which only GitHub can evaluate.
  enum class Dialect { ours, github };

  /// Throws a SyntaxError. Context names are not checked here: see `references`.
  [[nodiscard]] static Expression parse(std::string_view source, Dialect dialect = Dialect::ours);

  /// Throws a UserError, as for a malformed format string.
  [[nodiscard]] Value evaluate(const Context& context) const;

  /// Whether the expression reads none of the context's `unknown` names.
  [[nodiscard]] bool is_known(const Context& context) const;
  /// Evaluates the expression as a condition; the answer is `maybe` if unknown values decide it.
  /// Throws a UserError.
  [[nodiscard]] Truth truth(const Context& context) const;
  /// The values that the expression may have. If it is known, that is its one value. Otherwise the
  /// list has its value with the placeholders, and then the values of its other branches. A branch
  /// whose evaluation fails is left out.
  [[nodiscard]] Array outcomes(const Context& context) const;

  [[nodiscard]] const std::string& source() const { return m_source; }
  /// The references in the expression, in source order.
  [[nodiscard]] const std::vector<Reference>& references() const { return m_references; }
  /// Its calls of `always`, `failure`, `success` and `cancelled`.
  [[nodiscard]] const std::vector<Name>& status_calls() const { return m_status_calls; }
  [[nodiscard]] std::vector<Comparison> comparisons() const;
  /// The references that the expression uses as booleans. That is `a` in `!a` and in `a && b`, but
  /// not in `a || b`, where `b` is a default. If the expression is a condition, the operands of
  /// `||` and the last operand of `&&` count too.
  [[nodiscard]] std::vector<Reference> switches(bool is_condition) const;
  /// The references whose text can end up in its value. One that is only compared cannot.
  [[nodiscard]] std::vector<Reference> carried() const;
  /// Whether it is one reference and nothing else.
  [[nodiscard]] bool is_reference() const;

private:
  std::string m_source;
  std::shared_ptr<const Node> m_root;
  std::vector<Reference> m_references;
  std::vector<Name> m_status_calls;
};

}  // namespace ci_driver::expr
