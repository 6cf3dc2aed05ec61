#include "ci_driver/git/tracked_files.hpp"

#include "ci_driver/git/repository.hpp"
#include "library.hpp"

namespace ci_driver::git {
namespace {

/// Adds the index's paths that start with `below`, with `prefix` in its place.
void add_index(const fs::path& root, const std::string& below, const std::string& prefix,
               std::set<std::string>& files) {
  const auto repository = acquire<Handle<git_repository, git_repository_free>>(
      "open " + root.string(), git_repository_open, root.c_str());
  const auto index = acquire<Handle<git_index, git_index_free>>(
      "read the index", git_repository_index, repository.get());
  for (std::size_t i = 0; i < git_index_entrycount(index.get()); ++i) {
    const git_index_entry& entry = *git_index_get_byindex(index.get(), i);
    const std::string_view path = entry.path;
    if (!path.starts_with(below)) {
      continue;
    }
    const std::string name = prefix + std::string(path.substr(below.size()));
    if (entry.mode == k_submodule_mode && fs::exists(root / path / ".git")) {
      files.insert(name + "/.git");
      add_index(root / path, "", name + "/", files);
    } else {
      files.insert(files.end(), name);
    }
  }
}

}  // namespace

std::optional<std::set<std::string>> tracked_files(const fs::path& folder) {
  const auto root = Repository::find_root(folder);
  if (!root) {
    return std::nullopt;
  }
  const std::string below = fs::relative(folder, *root);
  std::set<std::string> files;
  add_index(*root, below == "." ? "" : below + "/", "", files);
  return files;
}

fs::path log_of_head(const fs::path& folder) {
  const auto root = Repository::find_root(folder);
  if (!root) {
    return {};
  }
  const auto repository = acquire<Handle<git_repository, git_repository_free>>(
      "open " + root->string(), git_repository_open, root->c_str());
  return fs::path(git_repository_path(repository.get())) / "logs/HEAD";
}

}  // namespace ci_driver::git
