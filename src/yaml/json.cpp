#include "ci_driver/yaml/json.hpp"

namespace ci_driver::yaml {

Json json_of(const Node& node, Scalars scalars) {
  if (node.is_scalar() && node.bare && scalars == Scalars::typed) {
    if (const auto number = parse_unsigned(node.text)) {
      return *number;
    }
    return node.is_boolean() ? Json(node.text == "true") : Json(node.text);
  }
  if (node.is_scalar()) {
    return node.text;
  }
  Json json = node.is_list() ? Json::array() : Json::object();
  for (const Node& item : node.items) {
    json.push_back(json_of(item, scalars));
  }
  for (const Entry& entry : node.entries) {
    json[entry.name] = json_of(entry.value, scalars);
  }
  return json;
}

}  // namespace ci_driver::yaml
