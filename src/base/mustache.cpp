#include "ci_driver/base/mustache.hpp"

#include <kainjow/mustache.hpp>

namespace ci_driver {
namespace {

namespace mustache = kainjow::mustache;

mustache::data data_of(const Json& json) {
  if (json.is_structured()) {
    mustache::data data(json.is_array() ? mustache::data::type::list
                                        : mustache::data::type::object);
    for (const auto& [key, value] : json.items()) {
      json.is_array() ? data.push_back(data_of(value)) : data.set(key, data_of(value));
    }
    return data;
  }
  if (json.is_null() || json.is_boolean() ||
      (json.is_string() && json.get_ref<const std::string&>().empty())) {
    return {json == true};
  }
  return json.is_string() ? json.get<std::string>() : json.dump();
}

}  // namespace

std::string fill_template(const std::string& text, const Json& values) {
  mustache::mustache parsed(text);
  if (!parsed.is_valid()) {
    throw Mistake("{}", parsed.error_message());
  }
  parsed.set_custom_escape([](const std::string& value) { return value; });
  return parsed.render(data_of(values));
}

}  // namespace ci_driver
