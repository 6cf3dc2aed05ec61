#include "ci_driver/base/json.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver {

namespace {

/// The library parses without recursion, but copies and prints with it.
void limit_depth(std::string_view text, std::string_view what) {
  constexpr int deepest = 100;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string && (c == ']' || c == '}')) {
      --depth;
    } else if (!in_string && (c == '[' || c == '{') && ++depth > deepest) {
      throw Mistake("{} nests deeper than the limit of {}", what, deepest);
    }
  }
}

}  // namespace

Json parse_json(std::string_view bytes, std::string_view what) {
  const std::string text = decode_text(bytes);
  limit_depth(text, what);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw Mistake("{} is not valid JSON: {}", what,
                  printable(abbreviate(message.substr(message.find("] ") + 2), 200)));
  }
}

std::string pretty(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string compact(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& json_at(const Json& json, std::string_view pointer) {
  static const Json absent;
  const Json* node = &json;
  for (const std::string& key : words(pointer, "/")) {
    const auto found = node->find(key);
    if (found == node->end()) {
      return absent;
    }
    node = &*found;
  }
  return *node;
}

std::string text_at(const Json& json, std::string_view pointer) {
  return optional_text(json_at(json, pointer)).value_or("");
}

Json text_or_null(const std::optional<std::string>& text) {
  return text ? Json(*text) : Json();
}

std::optional<std::string> optional_text(const Json& json) {
  return json.is_string() ? std::optional(json.get<std::string>()) : std::nullopt;
}

void require_schema(const Json& json, int newest, std::string_view what) {
  const Json& schema = json_at(json, "/schema");
  if (!schema.is_number_integer() || schema < 1) {
    throw Mistake("{} was not written by ci-driver: it has no 'schema'", what);
  }
  if (schema > newest) {
    throw Mistake("{} has schema {}, and this ci-driver reads up to {}: upgrade it", what,
                  schema.dump(), newest);
  }
}

}  // namespace ci_driver
