#include "ci_driver/base/json.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

Json json_of(const yaml::Node& node) {
  if (node.is_scalar()) {
    const auto number = node.bare ? parse_unsigned(node.text) : std::nullopt;
    const Json unless_number = node.is_boolean() ? Json(node.text == "true") : Json(node.text);
    return number ? Json(*number) : unless_number;
  }
  Json json = node.is_list() ? Json::array() : Json::object();
  for (const yaml::Node& item : node.items) {
    json.push_back(json_of(item));
  }
  for (const yaml::Entry& entry : node.entries) {
    json[entry.name] = json_of(entry.value);
  }
  return json;
}

}  // namespace

int execute(const Session& session, const SchemaOptions& /*options*/) {
  Json schema = json_of(yaml::parse_template("schema.yaml"));
  schema.erase("shapes");
  session.print(pretty(schema));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
