#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/github/event.hpp"

namespace ci_driver::github {

// Events and the REST API describe these alike.
[[nodiscard]] PullRequest read_pull_request(const Json& json);
[[nodiscard]] Run read_run(const Json& json);

/// Zero where there is none.
[[nodiscard]] std::uint64_t number_at(const Json& json, std::string_view pointer);
/// Seconds since 1970, from `2026-01-31T12:00:00Z`.
[[nodiscard]] double time_at(const Json& json, std::string_view pointer);

}  // namespace ci_driver::github
