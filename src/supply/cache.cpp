#include "ci_driver/supply/cache.hpp"

#include "ci_driver/base/json.hpp"

namespace ci_driver::supply {
namespace {

constexpr int k_schema = 1;

Json read_stamp(const fs::path& workspace, const matrix::Job& cache) {
  const Json stamp = Json::parse(
      try_read_file(workspace / cache.stamp_path(), k_mebibyte).value_or(""), nullptr, false);
  return json_at(stamp, "schema") == k_schema && text_at(stamp, "path") == cache.cache->path.value
             ? stamp
             : Json();
}

void write_stamp(const fs::path& workspace, const matrix::Job& cache, const Json& key,
                 bool owns_path) {
  write_file(workspace / cache.stamp_path(), pretty({{"schema", k_schema},
                                                     {"path", cache.cache->path.value},
                                                     {"key", key},
                                                     {"owns_path", owns_path}}));
}

}  // namespace

std::optional<std::string> key_in_place(const fs::path& workspace, const matrix::Job& cache) {
  std::error_code ignored;
  return fs::exists(workspace / cache.cache->path.value, ignored)
             ? optional_text(json_at(read_stamp(workspace, cache), "key"))
             : std::nullopt;
}

void begin_build(const fs::path& workspace, const matrix::Job& cache) {
  const fs::path path = workspace / cache.cache->path.value;
  const bool owns_path =
      json_at(read_stamp(workspace, cache), "owns_path") == true || !fs::exists(path);
  write_stamp(workspace, cache, nullptr, owns_path);  // So that half a build is never a hit.
  if (owns_path) {
    remove_tree(path);
  }
}

void finish_build(const fs::path& workspace, const matrix::Job& cache, const std::string& key) {
  write_stamp(workspace, cache, key, json_at(read_stamp(workspace, cache), "owns_path") == true);
}

}  // namespace ci_driver::supply
