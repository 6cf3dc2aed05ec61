#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/app/environment.hpp"

namespace ci_driver::app {

/// A workflow run, as a user names it.
struct RunAddress {
  std::uint64_t id = 0;
  std::string repository = {};  ///< `owner/name`, or empty if only the id was given.
  std::optional<std::uint64_t> attempt = {};
};

/// Reads a run's id, or the URL of its page or of one of its jobs. Throws a UserError for any other
/// text, and for a URL of another server than the configured one.
[[nodiscard]] RunAddress parse_run_address(std::string_view text, const GitHubVariables& github);

}  // namespace ci_driver::app
