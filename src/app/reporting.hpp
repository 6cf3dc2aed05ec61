#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "ci_driver/app/project.hpp"

// What the steps of a report share.
namespace ci_driver::app {

/// The id of the workflow run that is reported on, or 0 if there is none.
[[nodiscard]] inline std::uint64_t reported_run(const Project& project) {
  return project.event.run ? project.event.run->id : project.context().run_id;
}

/// Throws an InfraError if there is no token.
[[nodiscard]] inline const github::Rest& require_rest(const inputs::Services& services) {
  if (!services.rest) {
    throw InfraError("there is no GITHUB_TOKEN");
  }
  return *services.rest;
}

/// Does work that must not change the verdict: an error becomes a warning that starts with
/// `failure`.
inline void warn_if_fails(std::string_view failure, Strings& warnings,
                          const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    warnings.push_back(fmt::format("{}: {}", failure, error.what()));
  }
}

}  // namespace ci_driver::app
