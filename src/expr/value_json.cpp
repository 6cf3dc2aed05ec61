#include "ci_driver/base/json.hpp"
#include "ci_driver/expr/value.hpp"

namespace ci_driver::expr {
namespace {

Value convert(const Json& json) {
  if (json.is_array()) {
    Array items;
    for (const Json& item : json) {
      items.push_back(convert(item));
    }
    return items;
  }
  if (json.is_object()) {
    Object members;
    for (const auto& [key, value] : json.items()) {
      members.emplace_back(key, convert(value));
    }
    return members;
  }
  if (json.is_string()) {
    return json.get<std::string>();
  }
  if (json.is_boolean()) {
    return json.get<bool>();
  }
  return json.is_number() ? Value(json.get<double>()) : Value();
}

/// Numbers are spelled as the language spells them, which a JSON library would not do.
std::string write(const Value& value, const std::string& indent) {
  if (value.kind() == Value::Kind::string) {
    return compact(value.text());
  }
  if (value.is_primitive()) {
    return value.kind() == Value::Kind::null ? "null" : value.text();
  }
  const std::string inner = indent + "  ";
  Strings lines;
  if (const Array* items = value.array()) {
    for (const Value& item : *items) {
      lines.push_back(inner + write(item, inner));
    }
  } else {
    for (const auto& [key, member] : *value.object()) {
      lines.push_back(inner + compact(key).append(": ").append(write(member, inner)));
    }
  }
  const std::string body = lines.empty() ? "" : "\n" + join(lines, ",\n") + "\n" + indent;
  return value.array() ? "[" + body + "]" : "{" + body + "}";
}

}  // namespace

std::string to_json(const Value& value) {
  return write(value, "");
}

Value from_json(std::string_view text) {
  return convert(parse_json(text, "the argument of fromJSON"));
}

}  // namespace ci_driver::expr
