#include "mustache.hpp"

#include <kainjow/mustache.hpp>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/report/templates.hpp"

namespace ci_driver::report {
namespace {

namespace mustache = kainjow::mustache;

constexpr std::size_t k_largest_template = k_mebibyte;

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

std::string load_one(const fs::path& folder, const std::string& name) {
  try {
    if (fs::exists(folder / name)) {
      std::string text = decode_text(read_input(folder / name, "the template", k_largest_template));
      if (const mustache::mustache parsed(text); !parsed.is_valid()) {
        throw Mistake("the template {} is not Mustache: {}", (folder / name).string(),
                      parsed.error_message());
      }
      return text;
    }
  } catch (const Mistake& mistake) {
    log::warning("{}; using the built-in one", mistake.what());
  }
  return std::string(
      std::ranges::find(embedded_templates(), "report/" + name, &Embedded::path)->text);
}

}  // namespace

std::string fill(const std::string& text, const Json& values) {
  mustache::mustache parsed(text);
  parsed.set_custom_escape([](const std::string& value) { return value; });
  return parsed.render(data_of(values));
}

Templates Templates::load(const fs::path& folder) {
  return {load_one(folder, "summary.md"), load_one(folder, "coverage.md"),
          load_one(folder, "page.html")};
}

}  // namespace ci_driver::report
