#include "ci_driver/expr/value.hpp"

#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::expr {
namespace {

constexpr double k_not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double k_infinity = std::numeric_limits<double>::infinity();

std::string format_number(double number) {
  if (std::isnan(number)) {
    return "NaN";
  }
  if (std::isinf(number)) {
    return number > 0 ? "Infinity" : "-Infinity";
  }
  return number == 0 ? "0" : fmt::format("{:.15G}", number);
}

}  // namespace

Value::Value(Array items) : m_data(std::make_shared<const Array>(std::move(items))) {}
Value::Value(Object members) : m_data(std::make_shared<const Object>(std::move(members))) {}
Value::Value(const Strings& texts) : Value(Array(texts.begin(), texts.end())) {}

const Array* Value::array() const {
  const auto* items = std::get_if<std::shared_ptr<const Array>>(&m_data);
  return items ? items->get() : nullptr;
}

const Object* Value::object() const {
  const auto* members = std::get_if<std::shared_ptr<const Object>>(&m_data);
  return members ? members->get() : nullptr;
}

const Value* Value::member(std::string_view name) const {
  if (const Object* members = object()) {
    for (const auto& [key, value] : *members) {
      if (same_name(key, name)) {
        return &value;
      }
    }
  }
  return nullptr;
}

const Value* Value::find(std::span<const std::string> path) const {
  const Value* value = this;
  for (const std::string& name : path) {
    value = value ? value->member(name) : nullptr;
  }
  return value;
}

Value Value::with(std::span<const std::string> path, Value value) const {
  if (path.empty()) {
    return value;
  }
  Object members = object() ? *object() : Object();
  const auto found = std::ranges::find_if(
      members, [&](const auto& entry) { return same_name(entry.first, path.front()); });
  Value& member = (found != members.end() ? *found : members.emplace_back(path[0], Value())).second;
  member = member.with(path.subspan(1), std::move(value));
  return members;
}

bool Value::truthy() const {
  if (kind() == Kind::string) {
    return !std::get<std::string>(m_data).empty();
  }
  return !is_primitive() || (number() != 0 && !std::isnan(number()));
}

double Value::number() const {
  switch (kind()) {
    case Kind::null: return 0;
    case Kind::boolean: return std::get<bool>(m_data) ? 1 : 0;
    case Kind::number: return std::get<double>(m_data);
    case Kind::string: {
      const std::string_view digits = trim(std::get<std::string>(m_data));
      return digits.empty() ? 0 : parse_number(digits).value_or(k_not_a_number);
    }
    default: return k_not_a_number;
  }
}

std::string Value::text() const {
  switch (kind()) {
    case Kind::null: return "";
    case Kind::boolean: return truthy() ? "true" : "false";
    case Kind::number: return format_number(number());
    case Kind::string: return std::get<std::string>(m_data);
    case Kind::array: return "Array";
    default: return "Object";
  }
}

std::partial_ordering Value::compare(const Value& other) const {
  if (kind() == Kind::string && other.kind() == Kind::string) {
    return fold_case(text()) <=> fold_case(other.text());
  }
  if (!is_primitive() && m_data == other.m_data) {
    return std::partial_ordering::equivalent;
  }
  return number() <=> other.number();
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0o")) {
    const auto whole = parse_unsigned(text.substr(2), text[1] == 'x' ? 16 : 8);
    return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
  }
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) {
    text.remove_prefix(1);
  }
  if (text == "Infinity") {
    return sign * k_infinity;
  }
  const auto size = text.starts_with('-') ? std::nullopt : parse_decimal(text);
  return size ? std::optional(sign * *size) : std::nullopt;
}

bool same_name(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) {
    return false;
  }
  // Names are compared all the time, and nearly all differ in a character of ASCII.
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (is_letter(a[i]) && (a[i] ^ b[i]) == ('a' ^ 'A'))) {
      continue;
    }
    const bool is_ascii = static_cast<unsigned char>(a[i] | b[i]) < 0x80;
    return !is_ascii && fold_case(a) == fold_case(b);
  }
  return true;
}

}  // namespace ci_driver::expr
