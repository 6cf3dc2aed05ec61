#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "ci_driver/base/error.hpp"

// Include this header only from source files: it is slow to compile.
namespace ci_driver {

using Json = nlohmann::ordered_json;

/// Parses a JSON file's bytes. Throws a UserError that names `what`.
[[nodiscard]] Json parse_json(std::string_view bytes, std::string_view what);

/// `pretty` indents the JSON and ends it with a newline. `compact` writes one line, with no
/// newline.
[[nodiscard]] std::string pretty(const Json& json);
[[nodiscard]] std::string compact(const Json& json);

/// The value at `pointer` ("/pull_request/head/sha"), or null where the path ends early.
[[nodiscard]] const Json& json_at(const Json& json, std::string_view pointer);
/// The string at `pointer`, or an empty string if there is none.
[[nodiscard]] std::string text_at(const Json& json, std::string_view pointer);

[[nodiscard]] Json text_or_null(const std::optional<std::string>& text);
[[nodiscard]] std::optional<std::string> optional_text(const Json& json);

/// Leaves the key out if the value is empty, false or 0. A result may have 100,000 cases, and most
/// have little to say.
template <typename T>
void put_if_set(Json& json, const char* key, const T& value) {
  if (value != T()) {
    json[key] = value;
  }
}

/// Throws a UserError unless `json` is an object whose `schema` is at most `newest`.
void require_schema(const Json& json, int newest, std::string_view what);

/// Parses a file that ci-driver wrote, checks its schema version, and passes it to `read`. Any
/// failure becomes a UserError that names `what`.
auto read_versioned(std::string_view bytes, int newest, std::string_view what, const auto& read) {
  const Json json = parse_json(bytes, what);
  require_schema(json, newest, what);
  try {
    return read(json);
  } catch (const std::exception& error) {
    throw UserError("{} is damaged: {}", what, error.what());
  }
}

}  // namespace ci_driver
