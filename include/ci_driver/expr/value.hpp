#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::expr {

class Value;
using Array = std::vector<Value>;
using Object = std::vector<std::pair<std::string, Value>>;

/// A value of GitHub's expression language. Arrays and objects are shared and never change.
class Value {
public:
  enum class Kind { null, boolean, number, string, array, object };

  Value() = default;
  Value(bool boolean) : m_data(boolean) {}
  Value(double number) : m_data(number) {}
  Value(std::string text) : m_data(std::move(text)) {}
  Value(const char* text) : m_data(std::string(text)) {}
  Value(Array items);
  Value(Object members);
  Value(const Strings& texts);

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(m_data.index()); }
  [[nodiscard]] bool is_primitive() const { return kind() < Kind::array; }
  /// These return null if the value is of another kind.
  [[nodiscard]] const Array* array() const;
  [[nodiscard]] const Object* object() const;
  /// The member with this name, ignoring case. Null if there is none, or this is no object.
  [[nodiscard]] const Value* member(std::string_view name) const;

  /// The member at the end of a path of names. Null if there is none.
  [[nodiscard]] const Value* find(std::span<const std::string> path) const;
  /// A copy that has `value` at the end of `path`, with the objects that lead there.
  [[nodiscard]] Value with(std::span<const std::string> path, Value value) const;

  // GitHub's coercions.
  [[nodiscard]] bool truthy() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;

  /// Compares as GitHub does: strings ignoring case, values of different kinds as numbers, and
  /// arrays and objects by identity.
  [[nodiscard]] std::partial_ordering compare(const Value& other) const;

private:
  std::variant<std::monostate, bool, double, std::string, std::shared_ptr<const Array>,
               std::shared_ptr<const Object>>
      m_data;
};

/// Parses a number in the language's syntax: `1.5e3`, `0xff`, `0o7`, `-Infinity`.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

/// Whether two names are the same but for case.
[[nodiscard]] bool same_name(std::string_view a, std::string_view b);

/// Writes JSON, indented as GitHub's `toJSON` does.
[[nodiscard]] std::string to_json(const Value& value);
/// Parses JSON, as `fromJSON` does. Throws a UserError.
[[nodiscard]] Value from_json(std::string_view text);

}  // namespace ci_driver::expr
