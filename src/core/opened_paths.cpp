#include "ci_driver/core/opened_paths.hpp"

#include <algorithm>

#include "ci_driver/base/json.hpp"

namespace ci_driver {

bool OpenedPaths::includes(const OpenedPaths& other) const {
  return std::ranges::includes(files, other.files) && std::ranges::includes(folders, other.folders);
}

void OpenedPaths::add(const OpenedPaths& other) {
  files.insert(other.files.begin(), other.files.end());
  folders.insert(other.folders.begin(), other.folders.end());
}

Json to_json(const OpenedPaths& opened) {
  return {{"undeclared", opened.files}, {"listed", opened.folders}};
}

OpenedPaths opened_paths_from_json(const Json& json) {
  return {json.at("undeclared").get<OpenedPaths::Paths>(),
          json.at("listed").get<OpenedPaths::Paths>()};
}

}  // namespace ci_driver
