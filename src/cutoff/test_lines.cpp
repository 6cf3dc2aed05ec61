#include "test_lines.hpp"

#include "ci_driver/base/strings.hpp"
#include "ci_driver/results/failure_message.hpp"

namespace ci_driver::cutoff {

std::string test_named_by(const Json& line) {
  const auto test = line.find("test");
  if (test == line.end()) {
    throw UserError(R"(the line has no "test")");
  }
  std::string name = test->is_string() ? results::clean_name(test->get<std::string>(), {}) : "";
  if (name.empty()) {
    throw UserError(R"("test" must be the name of a test)");
  }
  return name;
}

std::optional<std::string> key_in(const Json& line) {
  const auto key = line.find("key");
  if (key == line.end() || key->is_null()) {
    return std::nullopt;
  }
  if (!key->is_string()) {
    throw UserError(R"("key" must be text, not {})", key->type_name());
  }
  // An empty key is what a script writes when its digest fails, and vouches for nothing.
  const auto& text = key->get_ref<const std::string&>();
  return trim(text).empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> merge_keys(const std::set<std::string>& keys) {
  return keys.empty() ? std::nullopt : std::optional(join({keys.begin(), keys.end()}, "\n"));
}

}  // namespace ci_driver::cutoff
