#include "ci_driver/git/repository.hpp"

#include "library.hpp"

namespace ci_driver::git {

std::optional<fs::path> Repository::find_root(const fs::path& folder) {
  std::error_code ignored;
  for (fs::path root = folder;; root = root.parent_path()) {
    if (fs::exists(root / ".git", ignored)) {
      return root;
    }
    if (root == root.parent_path()) {
      return std::nullopt;
    }
  }
}

std::optional<Repository> Repository::open(const fs::path& folder) {
  const auto root = find_root(folder);
  if (!root) {
    return std::nullopt;
  }
  start_library();
  Repository repository;
  repository.m_handle = acquire<Handle<git_repository, git_repository_free>>(
      "open the repository", git_repository_open, root->c_str());
  repository.m_prefix = folder == *root ? "" : folder.lexically_relative(*root).string() + "/";
  return repository;
}

std::optional<Commit> Repository::commit(const std::string& revision) const {
  using ObjectHandle = Handle<git_object, git_object_free>;
  git_object* raw = nullptr;
  if (revision.empty() ||
      git_revparse_single(&raw, m_handle.get(), (revision + "^{commit}").c_str()) < 0) {
    return std::nullopt;
  }
  const ObjectHandle object(raw);
  const auto* found = reinterpret_cast<const git_commit*>(object.get());
  Commit result{hex_of(*git_commit_id(found)), {}, git_commit_message(found)};
  for (unsigned i = 0; i < git_commit_parentcount(found); ++i) {
    result.parents.push_back(hex_of(*git_commit_parent_id(found, i)));
  }
  return result;
}

}  // namespace ci_driver::git
