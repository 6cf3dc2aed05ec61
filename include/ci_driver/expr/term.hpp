#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/expr/value.hpp"

namespace ci_driver::expr {

/// Whether `name` can follow a dot. GitHub asks the same of a job's or a step's id.
[[nodiscard]] bool is_member_name(std::string_view name);

/// An expression as a tree that can be rewritten and printed again. Building one folds constants.
class Term {
public:
  /// Gives a replacement for a term, or nothing to go on with its operands.
  using Rule = std::function<std::optional<Term>(const Term&)>;

  Term() = default;  ///< `null`
  [[nodiscard]] static Term of(Value value);
  /// A reference, such as `{"github", "ref"}`.
  [[nodiscard]] static Term at(Strings path);
  /// `name` is an operator, `[]`, `.*`, or a function as GitHub's documents spell it.
  [[nodiscard]] static Term apply(std::string name, std::vector<Term> operands);
  /// The parts' texts joined, as in a YAML value with `${{ }}` in it.
  [[nodiscard]] static Term text_of(const std::vector<Term>& parts);

  // These take GitHub's dialect, and throw a SyntaxError.
  /// A YAML value. If it is one expression and nothing else, it keeps that expression's type.
  [[nodiscard]] static Term parse_value(std::string_view source);
  /// An `if`, with or without the braces.
  [[nodiscard]] static Term parse_condition(std::string_view source);

  /// The value of a constant, or null.
  [[nodiscard]] const Value* constant() const { return m_constant ? &*m_constant : nullptr; }
  /// Whether it is a constant that counts as `truth`.
  [[nodiscard]] bool is_always(bool truth) const {
    return m_constant && m_constant->truthy() == truth;
  }
  /// Empty unless it is a reference.
  [[nodiscard]] const Strings& path() const { return m_path; }
  /// Whether it is a reference that starts with `start`, whose names are parted by dots.
  [[nodiscard]] bool is_under(std::string_view start) const;
  /// Whether it is the reference `path`, whose names are parted by dots.
  [[nodiscard]] bool is_at(std::string_view path) const;
  [[nodiscard]] bool applies(std::string_view name) const { return m_name == name; }
  [[nodiscard]] const std::vector<Term>& operands() const { return m_operands; }
  /// The parts of a `text_of`, or else the term alone.
  [[nodiscard]] std::vector<Term> parts() const;
  /// The operands of `&&`. A true constant has none.
  [[nodiscard]] std::vector<Term> conjuncts() const;

  /// Whether the term or any term inside it passes `test`.
  [[nodiscard]] bool has(const std::function<bool(const Term&)>& test) const;
  /// Whether it has a reference under `start`.
  [[nodiscard]] bool reads(std::string_view start) const;
  /// Whether it calls `always`, `cancelled`, `failure` or `success`.
  [[nodiscard]] bool reads_status() const;

  /// Applies `rule` from the root down. It does not look into a replacement.
  [[nodiscard]] Term rewritten(const Rule& rule) const;
  /// A simpler term that is true exactly when this one is.
  [[nodiscard]] Term as_condition() const;

  /// As it is written between `${{` and `}}`.
  [[nodiscard]] std::string source() const;
  /// As it is written in a YAML value.
  [[nodiscard]] std::string as_template() const;

  bool operator==(const Term& other) const { return source() == other.source(); }

private:
  [[nodiscard]] static Term operation(std::string name, std::vector<Term> operands);
  [[nodiscard]] static Term chain(std::string name, const std::vector<Term>& operands);

  std::optional<Value> m_constant = Value();
  Strings m_path;
  std::string m_name;
  std::vector<Term> m_operands;
};

}  // namespace ci_driver::expr
