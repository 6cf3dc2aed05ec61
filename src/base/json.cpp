#include "ci_driver/base/json.hpp"

#include <unordered_map>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver {

namespace {

/// Builds a document in linear time. The library's own builder searches an ordered object for each
/// key that it adds.
class JsonBuilder final : public Json::json_sax_t {
public:
  explicit JsonBuilder(std::string_view what) : m_what(what) {}

  [[nodiscard]] Json take() { return std::move(m_values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& name) override { return add(name); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close()); }

  bool end_object() override {
    Json::array_t keys_and_values = close();
    Json::object_t members;
    members.reserve(keys_and_values.size() / 2);
    std::unordered_map<std::string_view, Json*> places;
    for (std::size_t at = 0; at < keys_and_values.size(); at += 2) {
      const auto& name = keys_and_values[at].get_ref<const std::string&>();
      Json*& place = places[name];
      place = place ? place : &members.emplace_back(name, nullptr).second;
      *place = std::move(keys_and_values[at + 1]);
    }
    return add(std::move(members));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    throw UserError("{} is not valid JSON: {}", m_what,
                    printable(abbreviate(message.substr(message.find("] ") + 2), 200)));
  }

private:
  bool add(Json value) {
    m_values.push_back(std::move(value));
    return true;
  }

  bool open() {
    constexpr std::size_t deepest = 100;  // The library copies and prints with recursion.
    if (m_outer.size() == deepest) {
      throw UserError("{} nests deeper than the limit of {}", m_what, deepest);
    }
    m_outer.push_back(std::exchange(m_values, {}));
    return true;
  }

  Json::array_t close() {
    Json::array_t inner = std::exchange(m_values, std::move(m_outer.back()));
    m_outer.pop_back();
    return inner;
  }

  std::string_view m_what;
  Json::array_t m_values;  ///< Of the innermost open list or object, with keys in turn.
  std::vector<Json::array_t> m_outer;
};

}  // namespace

Json parse_json(std::string_view bytes, std::string_view what) {
  JsonBuilder builder(what);
  Json::sax_parse(decode_text(std::string(bytes)), &builder);
  return builder.take();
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
    throw UserError("{} was not written by ci-driver: it has no 'schema'", what);
  }
  if (schema > newest) {
    throw UserError("{} has schema {}, and this ci-driver reads up to {}: upgrade it", what,
                    schema.dump(), newest);
  }
}

}  // namespace ci_driver
