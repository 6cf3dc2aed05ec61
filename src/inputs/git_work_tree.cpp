#include "git_work_tree.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "git_download.hpp"
#include "submodules.hpp"

namespace ci_driver::inputs {
namespace {

/// These stay in the checkout, so that a stage's `git status` sees the files as they were written.
StringMap settings_of_checkout(const matrix::Revision& revision) {
  StringMap settings{{"core.autocrlf", "false"}, {"core.symlinks", "true"}};
  if (revision.lfs) {
    settings["filter.lfs.process"] = "git-lfs filter-process";
    settings["filter.lfs.required"] = "true";
  }
  return settings;
}

/// The download may have more history, and has its URL, so only the commit is copied out of it.
void check_out_from(const GitProgram& git, const fs::path& download,
                    const matrix::Revision& revision, const fs::path& folder) {
  git.init(folder, revision.commit);
  for (const auto& [name, value] : settings_of_checkout(revision)) {
    git.run(folder, {"config", name, value});
  }
  git.run(folder, {"fetch", "--quiet", "--depth=1", "--no-tags", download, "HEAD"});
  git.run(folder, {"update-ref", "--no-deref", "HEAD", revision.commit});
  Strings arguments;
  for (const auto& [name, value] : lfs_settings_for(download)) {
    arguments.insert(arguments.end(), {"-c", fmt::format("{}={}", name, value)});
  }
  arguments.insert(arguments.end(), {"read-tree", "--reset", "-u", "HEAD"});
  git.run(folder, arguments);
  fs::remove(folder / ".git/FETCH_HEAD");
}

/// Git leaves an empty folder for a submodule, unless a crafted commit has a link on the way to it.
void require_own_folder(const fs::path& checkout, const Submodule& submodule) {
  const fs::path folder = fs::canonical(checkout) / submodule.path;
  if (fs::weakly_canonical(folder) != folder || !fs::is_directory(folder) ||
      !fs::is_empty(folder)) {
    throw UserError("the commit has other files in the place of the submodule {}",
                    printable(submodule.path));
  }
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void make_work_tree(const GitProgram& git, const Strings& urls, const matrix::Revision& revision,
                    const fs::path& folder, const fs::path& download) {
  using matrix::Submodules;
  download_commit(git, urls, revision, download);
  check_out_from(git, download, revision, folder);
  if (revision.submodules == Submodules::none) {
    return;
  }
  const Submodules nested =
      revision.submodules == Submodules::recursive ? Submodules::recursive : Submodules::none;
  for (const Submodule& submodule : submodules_of(git, folder, urls)) {
    require_own_folder(folder, submodule);
    make_work_tree(git, submodule.urls, {submodule.commit, revision.lfs, nested},
                   folder / submodule.path, download);
    git.run(folder, {"config", fmt::format("submodule.{}.active", submodule.name), "true"});
  }
}

}  // namespace ci_driver::inputs
