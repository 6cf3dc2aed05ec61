#include "ci_driver/inputs/checkout.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/matrix/git_url.hpp"
#include "ci_driver/store/eviction.hpp"
#include "git_work_tree.hpp"

namespace ci_driver::inputs {
namespace {

Strings repositories_of(const CheckoutRequest& request) {
  Strings urls = values_of(request.asset.urls);
  for (std::string& url : urls) {
    if (matrix::is_relative_git_url(url)) {
      url = fs::weakly_canonical(request.workspace / url);
    }
  }
  return urls;
}

/// Git records only whether a file is executable, and leaves the rest of its mode to the umask.
void set_usual_modes(const fs::path& tree) {
  constexpr auto k_plain = static_cast<fs::perms>(0644);
  constexpr auto k_executable = static_cast<fs::perms>(0755);
  fs::permissions(tree, k_executable);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree)) {
    if (!entry.is_symlink()) {
      const fs::perms executable = entry.status().permissions() & fs::perms::owner_exec;
      fs::permissions(entry, executable == fs::perms::none ? k_plain : k_executable);
    }
  }
}

void clone_to_destination(const CheckoutRequest& request, const matrix::Revision& revision) {
  // No asset has an `@` in its name. The folder may hold what a killed fetch left.
  const fs::path partial = fs::path(request.destination) += "@partial";
  remove_tree(partial);
  const TemporaryFolder work(partial);
  make_work_tree(GitProgram(request.env, request.timeout), repositories_of(request), revision,
                 work / "tree", work / "download");
  set_usual_modes(work / "tree");
  remove_tree(request.destination);
  fs::rename(work / "tree", request.destination);
  remove_tree(partial);
}

}  // namespace

std::optional<store::RestoredTree> fetch_checkout(const Services& services,
                                                  const CheckoutRequest& request) {
  const matrix::Revision& revision = request.asset.revision.value();  // NOLINT(*-optional-access)
  const std::string what = fmt::format("asset '{}'", request.asset.name);
  const std::string key = "checkout-v1-" + revision.id();
  // The commit's id vouches for all of it, whoever fetched it, so one copy serves every scope.
  const store::Store store = services.store.in_scope("verified");
  const store::Claim claim =
      store.claim(key, [&] { log::info("waiting for another download of {}", what); });
  // As after `git checkout`, the files are new, so that no build misses a change of commit.
  if (auto restored =
          store.restore(key, {.path = request.destination, .not_before = seconds_since_1970()})) {
    return restored;
  }
  log::info("fetching {} with git", what);
  try {
    // Its size is not known, and each try starts the download again, so it frees much at a time.
    retry_when_full(store, request.destination, 1024 * k_mebibyte,
                    [&] { clone_to_destination(request, revision); });
  } catch (const UserError& error) {
    throw UserError("{}: {}", what, error.what());
  } catch (const InfraError& error) {
    throw InfraError("{}: {}", what, error.what());
  }
  return store.try_save_and_keep(what, key, request.destination);
}

}  // namespace ci_driver::inputs
