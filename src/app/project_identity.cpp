#include "project_identity.hpp"

#include <optional>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_identity_digits = 16;

std::optional<std::string> find_first_commit(const git::Repository& repository) {
  std::optional<std::string> first;
  for (auto commit = repository.commit("HEAD"); commit;) {
    first = commit->id;
    commit = commit->parents.empty() ? std::nullopt : repository.commit(commit->parents.front());
  }
  return first;
}

/// The repository's first commit is remembered, since finding it walks the whole history. That also
/// keeps it the same after that commit is amended, or a shallow clone is deepened.
std::optional<std::string> first_commit_of(const fs::path& root, const fs::path& home) {
  const auto repository = git::Repository::open(root);
  const fs::path note = home / "repositories" / sha256(root.native()).substr(0, k_identity_digits);
  if (auto noted = try_read_file(note); noted && repository->commit(*noted)) {
    return noted;
  }
  auto first = find_first_commit(*repository);
  try {
    if (first) {
      write_file(note, *first, Durability::checked_by_digest);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return first;
}

std::string repository_identity(const Checkout& checkout, const Environment& environment,
                                const std::optional<fs::path>& root) {
  // A runner's checkout is shallow, so its first commit changes with each run.
  if (environment.context.is_workflow_step && !environment.github.repository.empty()) {
    return environment.github.repository;
  }
  try {
    if (const auto first = root ? first_commit_of(*root, environment.home) : std::nullopt) {
      return *first;
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return checkout.workspace;
}

}  // namespace

std::string project_identity(const Checkout& checkout, const Environment& environment) {
  const auto root = git::Repository::find_root(checkout.workspace);
  return Hasher()
      .add("repository", repository_identity(checkout, environment, root))
      .add("folder", root ? checkout.workspace.lexically_relative(*root).native() : "")
      .add("matrix", checkout.matrix.id)
      .hex()
      .substr(0, k_identity_digits);
}

std::string github_repository_of(const fs::path& workspace, const std::string& server_url) {
  const auto repository = git::Repository::open(workspace);
  const Strings server = words(server_url.empty() ? "https://github.com" : server_url, "/:");
  for (const char* remote : {"upstream", "origin"}) {
    // As in git@HOST:OWNER/NAME.git and https://HOST/OWNER/NAME.
    const Strings parts = words(repository ? repository->remote_url(remote) : "", "/:@");
    if (parts.size() >= 3 && server.size() >= 2 && parts[parts.size() - 3] == server[1]) {
      const std::string& name = parts.back();
      return parts[parts.size() - 2] + "/" +
             (name.ends_with(".git") ? name.substr(0, name.rfind('.')) : name);
    }
  }
  return "";
}

}  // namespace ci_driver::app
