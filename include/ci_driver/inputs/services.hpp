#pragma once

#include "ci_driver/core/run_context.hpp"
#include "ci_driver/github/rest.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::inputs {

/// The stores and services that a cell's inputs are fetched from.
struct Services {
  store::Store store;
  std::optional<github::Rest> rest;
  std::optional<fs::path> asset_copies;
  RunContext context = {};
};

}  // namespace ci_driver::inputs
