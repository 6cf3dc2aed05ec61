#include "moved_sources.hpp"

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::run {
namespace {

/// The starts of `name`, each ending in a slash, that may have been a copy of `workspace`.
Strings possible_roots(const std::string& name, const fs::path& workspace) {
  std::error_code ignored;
  const bool is_here = fs::exists(name, ignored);
  Strings roots;
  for (auto at = name.find('/', 1); at != std::string::npos; at = name.find('/', at + 1)) {
    const fs::path root = name.substr(0, at + 1);
    // What this machine has under that very name is a library's, unless it is another runner's.
    if (fs::is_regular_file(workspace / name.substr(at + 1), ignored) &&
        (!is_here || fs::exists(root / k_state_folder, ignored))) {
      roots.push_back(root);
    }
  }
  return roots;
}

/// The root that explains the most names. Of a folder and one inside it, the outer wins a tie.
std::optional<std::string> likeliest_root(const Strings& names, const fs::path& workspace) {
  std::map<std::string, std::size_t> votes;
  for (const std::string& name : names) {
    for (const std::string& root : possible_roots(name, workspace)) {
      ++votes[root];
    }
  }
  const auto best = std::ranges::max_element(votes, {}, &decltype(votes)::value_type::second);
  return best == votes.end() ? std::nullopt : std::optional(best->first);
}

}  // namespace

StringMap find_moved_sources(Strings names, const fs::path& workspace, std::size_t most) {
  StringMap paths;
  for (std::size_t count = 0; count < most; ++count) {
    const auto root = likeliest_root(names, workspace);
    if (!root) {
      break;
    }
    const auto is_inside = [&](const std::string& name) { return name.starts_with(*root); };
    for (const std::string& name : names) {
      if (is_inside(name)) {
        paths[name] = name.substr(root->size());
      }
    }
    std::erase_if(names, is_inside);
  }
  return paths;
}

}  // namespace ci_driver::run
