#pragma once

#include "ci_driver/core/run_context.hpp"
#include "ci_driver/history/records.hpp"

namespace ci_driver::inputs {

/// Where things come from, besides the workspace.
struct Services {
  store::Store store;
  history::Records records;
  std::optional<github::Rest> rest;
  std::optional<fs::path> asset_copies;
  RunContext context = {};
  /// Outside Actions: the caller's variables that could change a result.
  StringMap inherited = {};
};

}  // namespace ci_driver::inputs
