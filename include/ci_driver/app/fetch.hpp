#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/inputs/environment.hpp"
#include "ci_driver/plan/plan.hpp"

namespace ci_driver::app {

struct FetchRequest {
  std::string name;  ///< Of a cache, a wheel set or an asset.
  /// If set, a cache's key and a wheel set's resolved source are taken from this plan.
  std::optional<plan::Plan> saved_plan;
  bool explains_key = false;  ///< Log what a cache's key covers.
  /// Runs the cell of a cache that no store has, and returns whether it passed.
  std::function<bool(const plan::Plan&, const std::string& cell)> build;
};

struct FetchedCache {
  std::string key;
  std::string origin;  ///< A store, or "a build".
};

struct FetchedWheels {
  std::vector<inputs::Package> packages;
};

struct FetchedAsset {
  std::string sha256 = {};  ///< Of a file.
  std::string commit = {};  ///< Of a checkout.
};

struct Fetched {
  fs::path path;
  std::variant<FetchedCache, FetchedWheels, FetchedAsset> what;
};

/// Puts a cache, a wheel set or an asset in the workspace. Returns nothing if a cache's build
/// failed. Once this is called, a signal ends the running commands instead of the process.
[[nodiscard]] std::optional<Fetched> fetch(const Project& project, const FetchRequest& request);

/// Restores the caches that a cell is or needs, from this machine's store. Returns the names of the
/// others, for which the generated workflow then asks GitHub's cache.
[[nodiscard]] Strings restore_caches_for(const Project& project, const plan::Plan& plan,
                                         const std::string& cell_id);

}  // namespace ci_driver::app
