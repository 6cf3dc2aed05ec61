#include "ci_driver/base/find_files.hpp"

#include "ci_driver/base/path_matcher.hpp"

namespace ci_driver {
namespace {

void collect(const fs::path& folder, const std::string& prefix, PathMatcher& matcher,
             Strings& found) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    const std::string path = prefix + name;
    if (name == ".git" || name == k_state_folder) {
      continue;
    }
    if (entry.is_symlink(ignored) || !entry.is_directory(ignored)) {
      if (matcher.any_holds(path)) {
        found.push_back(path);
      }
    } else if (!matcher.below(path).some.empty()) {
      collect(entry.path(), path + "/", matcher, found);
    }
  }
}

}  // namespace

Strings find_files(const fs::path& root, const Patterns& patterns) {
  PathMatcher matcher({patterns});
  Strings found;
  collect(root, "", matcher, found);
  std::ranges::sort(found);
  return found;
}

std::vector<fs::path> expand_path(const fs::path& folder, const std::string& path) {
  std::error_code ignored;
  fs::path start = folder;
  fs::path rest;
  for (const fs::path& part : fs::path(path)) {
    const bool is_plain = !has_wildcard(part.native()) || fs::exists(start / part, ignored);
    (rest.empty() && is_plain ? start : rest) /= part;
  }
  std::vector<fs::path> files;
  if (!rest.empty()) {
    for (const std::string& file : find_files(start, {Pattern::parse(rest.native())})) {
      files.push_back(start / file);
    }
  } else if (fs::exists(fs::symlink_status(start, ignored))) {
    files.push_back(start);
  }
  return files;
}

}  // namespace ci_driver
