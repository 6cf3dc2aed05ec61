#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/run_context.hpp"
#include "ci_driver/store/remote.hpp"

namespace ci_driver::app {

/// The `GITHUB_*` variables. One that is not set is empty.
struct GitHubVariables {
  std::string api_url = {};
  std::string server_url = {};
  std::string token = {};
  std::string repository = {};
  std::string ref = {};
  std::string commit = {};
  std::string base_branch = {};
};

/// What the caller's machine and variables say, as plain values. None of it depends on a
/// workspace, so one Environment serves any number of checkouts.
struct Environment {
  RunContext context = {};
  GitHubVariables github = {};

  fs::path home = {};  ///< The folder of the local store.
  std::uint64_t store_budget = 0;
  std::optional<std::string> store_address = {};  ///< Replaces the matrix's `store`.
  store::S3Access s3 = {};
  std::optional<fs::path> asset_copies = {};

  std::string disabled_platforms = {};  ///< `CI_DRIVER_DISABLE`
  /// The workflow's gate can repeat an earlier run's verdict. Only the generated one can; another
  /// would see no jobs, and pass.
  bool gate_can_repeat = false;
  bool shows_progress = false;
  StringMap variables = {};  ///< All of them, secrets included, for the commands that are run.
};

}  // namespace ci_driver::app
