#include "ci_driver/supply/asset.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/http/transfer.hpp"

namespace ci_driver::supply {
namespace {

/// `source` is a URL, or a local file's path. Gives the digest.
std::string copy_from(const std::string& source, const fs::path& file, const Services& services) {
  if (contains(source, "://")) {
    return http::download({[&] { return source; }, fs::path(http::redact(source)).filename(),
                           services.store.options().shows_progress},
                          file)
        .sha256;
  }
  fs::copy_file(source, file);
  return sha256_of_file(file);
}

void get_from_sources(const Services& services, const matrix::Asset& asset,
                      const fs::path& target) {
  Strings sources = values_of(asset.urls);
  if (services.asset_copies && fs::exists(*services.asset_copies / target.filename())) {
    sources.insert(sources.begin(), *services.asset_copies / target.filename());
  }
  Strings problems;
  bool all_answered = true;
  for (const std::string& source : sources) {
    // The folder is the asset's own, and may hold what a killed download left.
    remove_tree(target.parent_path());
    const TemporaryFolder partial(target.parent_path());
    try {
      const std::string digest = copy_from(source, partial / "file", services);
      if (digest == asset.sha256) {
        fs::rename(partial / "file", target);
        return;
      }
      problems.push_back(
          fmt::format("{} has sha256 {}, not {}", http::redact(source), digest, asset.sha256));
    } catch (const Fault& fault) {
      problems.emplace_back(fault.what());
      all_answered = false;
    }
  }
  const std::string message =
      fmt::format("asset '{}': {}{}", asset.name, join(problems, "; "),
                  asset.made_by.empty() ? "" : "; it was made by: " + asset.made_by);
  if (all_answered) {
    throw Mistake("{}", message);
  }
  throw Fault("{}", message);
}

}  // namespace

std::optional<store::Loan> fetch_asset(const Services& services, const matrix::Asset& asset,
                                       const fs::path& workspace) {
  const fs::path target = workspace / asset.path();
  const std::string key = "asset-" + asset.sha256;
  // Its digest vouches for it, whoever fetched it, so one copy serves every scope.
  const store::Store store = services.store.in_scope("verified");
  const store::Claim claim = store.claim(
      key, [&] { log::info("waiting for another download of asset '{}'", asset.name); });
  if (auto loan = store.restore(key, {target})) {
    return loan;
  }
  if (!fs::is_regular_file(fs::symlink_status(target)) || sha256_of_file(target) != asset.sha256) {
    get_from_sources(services, asset, target);
  }
  return store.try_save_and_lend(fmt::format("asset '{}'", asset.name), key, target);
}

}  // namespace ci_driver::supply
