#include "path_patterns.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "ci_driver/base/path_cover.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::areas {

std::string_view top_of(std::string_view path) {
  return path.substr(0, path.find('/'));
}

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

bool is_below(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/';
}

bool can_be_named(std::string_view path) {
  return !contains(printable(path), "\\x") && printable(path) == path;
}

Strings cover(const OpenedPaths& paths) {
  const auto is_covered = [&](std::string_view path) {
    for (path = parent_of(path); !path.empty(); path = parent_of(path)) {
      if (paths.folders.contains(path)) {
        return true;
      }
    }
    return false;
  };
  std::vector<std::string_view> files;
  std::ranges::remove_copy_if(paths.files, std::back_inserter(files), is_covered);
  Strings patterns = cover_paths(files, [](std::string_view /*folder*/) { return true; });
  for (const std::string& folder : paths.folders) {
    if (!is_covered(folder)) {
      patterns.push_back(pattern_for(folder) + "/");
    }
  }
  return patterns;
}

}  // namespace ci_driver::areas
