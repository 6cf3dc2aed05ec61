#include "index_refresh.hpp"

#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::observe {
namespace {

bool update_with_git(IndexRefresh request, const fs::path& draft) {
  // With no hooks, as `post-index-change` would be told of a file that is not the index.
  process::Command git{{"git", "-c", "core.hooksPath=/dev/null", "update-index", "-q", "--unmerged",
                        "--ignore-submodules", "--force-write-index"},
                       request.root,
                       std::move(request.variables),
                       request.timeout};
  if (request.compares_all) {
    git.arguments.emplace_back("--refresh");
  }
  // A hook that runs ci-driver has these, and they would lead git from a submodule to its parent.
  for (const char* name : {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"}) {
    git.env.erase(name);
  }
  git.env["GIT_INDEX_FILE"] = draft;
  const process::Outcome outcome = process::run(git, [](std::string_view /*output*/) {});
  if (!outcome.ok()) {
    log::debug("git did not refresh {}: {}", request.index.string(),
               process::describe(outcome, git));
  }
  return outcome.ok();
}

/// Follows git's own protocol: whoever creates `index.lock` may rename it to `index`.
void replace_if_unchanged(const fs::path& index, const fs::path& original, const fs::path& draft) {
  const fs::path lock = index.native() + ".lock";
  std::error_code error;
  fs::create_hard_link(draft, lock, error);
  if (error) {
    return;
  }
  const bool is_unchanged = fs::equivalent(index, original, error);
  if (is_unchanged) {
    fs::rename(lock, index, error);
  }
  if (!is_unchanged || error) {
    fs::remove(lock, error);
  }
}

}  // namespace

void refresh_index(IndexRefresh request) {
  const fs::path index = request.index;
  if (!fs::is_regular_file(fs::symlink_status(index))) {
    return;
  }
  // Git locks the file that it updates for as long as it works, so it gets another name for the
  // index. A link keeps the index's time, by which git knows which entries to doubt.
  const TemporaryFolder folder(index.parent_path());
  const fs::path original = folder / "original";
  const fs::path draft = folder / "draft";
  fs::create_hard_link(index, original);
  fs::create_hard_link(original, draft);
  if (update_with_git(std::move(request), draft) && !fs::equivalent(draft, original)) {
    replace_if_unchanged(index, original, draft);
  }
}

}  // namespace ci_driver::observe
