#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/expr/value.hpp"

namespace ci_driver::expr {

/// What an expression is evaluated against.
struct Context {
  Object names;
  bool failed = false;  ///< For `failure()` and `success()`.
  /// Names, and members such as `needs.llvm`, whose values here are only stand-ins.
  Strings unknown = {};

  /// Adds a name, or replaces its value.
  Context& set(std::string_view name, Value value);
};

/// A name in an expression's source.
struct Name {
  std::string name;
  std::size_t offset;
  std::size_t length;
};

/// A context and as many of its members as are spelled out: `platform.vars['rocm']`.
struct Reference {
  std::vector<Name> path;
  std::size_t end;  ///< Just past its last character.

  [[nodiscard]] const Name& root() const { return path.front(); }
  /// What it stands for, or null.
  [[nodiscard]] Value resolve(const Context& context) const;
};

/// A reference beside a literal, in `==`, `!=` or `contains`.
struct Comparison {
  Reference reference;
  Value literal;
  std::size_t offset;  ///< Of the literal.
  std::size_t length;
  bool is_search;  ///< `contains(reference, literal)`
};

/// What can be said of a condition that may read unknown values.
enum class Truth { no, maybe, yes };

struct Node;

/// What stands between `${{` and `}}`.
class Expression {
public:
  /// Ours has `matches`. GitHub's has `hashFiles` and `cancelled`, which only GitHub can evaluate.
  enum class Dialect { ours, github };

  /// Throws a SyntaxError. Context names are not checked here: see `references`.
  [[nodiscard]] static Expression parse(std::string_view source, Dialect dialect = Dialect::ours);

  /// Throws a UserError, as for a malformed format string.
  [[nodiscard]] Value evaluate(const Context& context) const;

  /// Whether it reads nothing that is unknown.
  [[nodiscard]] bool is_known(const Context& context) const;
  /// `maybe` where unknown values decide it. Throws a UserError.
  [[nodiscard]] Truth truth(const Context& context) const;
  /// Its value if it is known. Else its value with the stand-ins, then those that its other
  /// branches give. One that fails is left out.
  [[nodiscard]] Array outcomes(const Context& context) const;

  [[nodiscard]] const std::string& source() const { return m_source; }
  /// In the order of their positions.
  [[nodiscard]] const std::vector<Reference>& references() const { return m_references; }
  /// Its calls of `always`, `failure`, `success` and `cancelled`.
  [[nodiscard]] const std::vector<Name>& status_calls() const { return m_status_calls; }
  [[nodiscard]] std::vector<Comparison> comparisons() const;
  /// The references that it takes as true or false: `a` in `!a` and `a && b`, but not in `a || b`,
  /// where `b` is a default. In a condition, that `a` and each `b` count too.
  [[nodiscard]] std::vector<Reference> switches(bool is_condition) const;
  /// Whether it is one reference and nothing else.
  [[nodiscard]] bool is_reference() const;

private:
  std::string m_source;
  std::shared_ptr<const Node> m_root;
  std::vector<Reference> m_references;
  std::vector<Name> m_status_calls;
};

}  // namespace ci_driver::expr
