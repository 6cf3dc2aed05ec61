#include "ci_driver/results/manifest.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::results {
namespace {

constexpr int k_manifest_schema = 1;

/// A JSON string holds only UTF-8. Other bytes are written as `{"hex": ...}`.
Json bytes_to_json(const std::string& bytes) {
  return find_invalid_utf8(bytes) == std::string::npos ? Json(bytes) : Json{{"hex", to_hex(bytes)}};
}

std::string bytes_from_json(const Json& json) {
  if (json.is_string()) {
    return json.get<std::string>();
  }
  const std::string_view hex = json.at("hex").get_ref<const std::string&>();
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    const auto byte = parse_unsigned(hex.substr(at, 2), 16);
    if (!byte) {
      throw UserError("expected hex digits");
    }
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

/// A list of pairs, since an object that keeps its order takes quadratic time to fill.
Json byte_map_to_json(const StringMap& map) {
  Json pairs = Json::array();
  for (const auto& [path, value] : map) {
    pairs.push_back(Json::array({bytes_to_json(path), bytes_to_json(value)}));
  }
  return pairs;
}

StringMap byte_map_from_json(const Json& pairs) {
  StringMap map;
  for (const Json& pair : pairs.get_ref<const Json::array_t&>()) {
    map.emplace_hint(map.end(), bytes_from_json(pair.at(0)), bytes_from_json(pair.at(1)));
  }
  return map;
}

Manifest manifest_from_json(const Json& json) {
  return {.digest = json.at("digest").get<std::string>(),
          .files = byte_map_from_json(json.at("files")),
          .links = byte_map_from_json(json.at("links")),
          .keys = byte_map_from_json(json.at("keys"))};
}

}  // namespace

void save_manifest(const Manifest& manifest, const fs::path& folder) {
  const Json json{{"schema", k_manifest_schema},
                  {"digest", manifest.digest},
                  {"files", byte_map_to_json(manifest.files)},
                  {"links", byte_map_to_json(manifest.links)},
                  {"keys", byte_map_to_json(manifest.keys)}};
  write_file(folder / k_manifest_file, compact(json));
}

std::optional<Manifest> load_manifest(const ResultFolder& producer) {
  const auto file = producer.file(std::string(k_manifest_file));
  const auto bytes = file ? try_read_file(*file) : std::nullopt;
  if (!bytes) {
    return std::nullopt;
  }
  try {
    Manifest manifest =
        read_versioned(*bytes, k_manifest_schema, k_manifest_file, manifest_from_json);
    if (manifest.digest.empty() || manifest.digest != producer.result.outputs_digest) {
      return std::nullopt;
    }
    return manifest;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

}  // namespace ci_driver::results
