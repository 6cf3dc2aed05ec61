#include "ci_driver/base/mustache.hpp"

#include <kainjow/mustache.hpp>

#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

namespace mustache = kainjow::mustache;

constexpr std::string_view k_line_end = "\x01\n";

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

/// A line that holds only a section's tag leaves nothing behind, says the standard. The library
/// keeps some of those line ends and drops others, so they are taken out here, and the rest are
/// marked.
std::string with_exact_lines(const std::string& text) {
  static const Regex lone_tag(R"(^(\{\{[#^/][\w.]+\}\}|<%[#^/][\w.]+%>)$)");
  std::string exact;
  for (const std::string_view line : split(text, '\n')) {
    exact.append(line).append(lone_tag.found_in(line) ? "" : k_line_end);
  }
  return exact.ends_with(k_line_end) ? exact.substr(0, exact.size() - k_line_end.size()) : exact;
}

}  // namespace

std::string fill_template(const std::string& text, const Json& values) {
  mustache::mustache parsed(with_exact_lines(text));
  if (!parsed.is_valid()) {
    throw UserError("{}", parsed.error_message());
  }
  parsed.set_custom_escape([](const std::string& value) { return value; });
  return replace_all(parsed.render(data_of(values)), k_line_end, "\n");
}

}  // namespace ci_driver
