#include "ci_driver/inputs/asset.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/share.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/store/eviction.hpp"
#include "file_url.hpp"

namespace ci_driver::inputs {
namespace {

/// The file that `source` names, if it is a path or a `file://` URL. libcurl could read it too, but
/// could not be interrupted meanwhile.
std::optional<fs::path> path_of(std::string_view source) {
  if (!contains(source, "://")) {
    return source;
  }
  if (!source.starts_with("file:///") && !source.starts_with("file://localhost/")) {
    return std::nullopt;
  }
  return path_of_file_url(source.substr(0, source.find_first_of("?#")));
}

/// Copies from a URL or a local path to `file`, and returns the SHA-256.
std::string copy_from(const std::string& source, const fs::path& file, const Services& services) {
  const std::optional<fs::path> path = path_of(source);
  if (!path) {
    return http::download({[&] { return source; }, fs::path(http::redact(source)).filename(),
                           services.store.options().shows_progress},
                          file)
        .sha256;
  }
  copy_from_share(*path, file);
  return sha256_of_file(file);
}

std::optional<fs::path> local_copy(const Services& services, const fs::path& name) {
  if (!services.asset_copies) {
    return std::nullopt;
  }
  const fs::path copy = *services.asset_copies / name;
  try {
    return ask_share([copy] { return fs::exists(copy); }) ? std::optional(copy) : std::nullopt;
  } catch (const std::runtime_error& error) {
    log::warning("going on without {}: {}", copy.string(), error.what());
    return std::nullopt;
  }
}

void get_from_sources(const Services& services, const matrix::Asset& asset,
                      const fs::path& target) {
  Strings sources = values_of(asset.urls);
  if (const auto copy = local_copy(services, target.filename())) {
    sources.insert(sources.begin(), *copy);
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
    } catch (const InfraError& error) {
      problems.emplace_back(error.what());
      all_answered = false;
    }
  }
  const std::string message =
      fmt::format("asset '{}': {}{}", asset.name, join(problems, "; "),
                  asset.made_by.empty() ? "" : "; it was made by: " + asset.made_by);
  if (all_answered) {
    throw UserError("{}", message);
  }
  throw InfraError("{}", message);
}

}  // namespace

std::optional<store::RestoredTree> fetch_asset(const Services& services, const matrix::Asset& asset,
                                               const fs::path& workspace) {
  const fs::path target = workspace / asset.path();
  const std::string key = "asset-" + asset.sha256;
  // Its digest vouches for it, whoever fetched it, so one copy serves every scope.
  const store::Store store = services.store.in_scope("verified");
  const store::Claim claim = store.claim(
      key, [&] { log::info("waiting for another download of asset '{}'", asset.name); });
  if (auto restored = store.restore(key, {target})) {
    return restored;
  }
  if (!fs::is_regular_file(fs::symlink_status(target)) || sha256_of_file(target) != asset.sha256) {
    // Its size is not known, and each try starts the download again, so it frees much at a time.
    retry_when_full(store, target, 1024 * k_mebibyte,
                    [&] { get_from_sources(services, asset, target); });
  }
  return store.try_save_and_keep(fmt::format("asset '{}'", asset.name), key, target);
}

}  // namespace ci_driver::inputs
