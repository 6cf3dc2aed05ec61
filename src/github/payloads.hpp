#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/github/event.hpp"

namespace ci_driver::github {

// Event payloads and REST replies describe these two in the same way.
[[nodiscard]] PullRequest read_pull_request(const Json& json);
[[nodiscard]] Run read_run(const Json& json);

/// The number at `pointer`, or zero if there is none.
[[nodiscard]] std::uint64_t number_at(const Json& json, std::string_view pointer);
/// The time at `pointer`, such as `2026-01-31T12:00:00Z`, in seconds since 1970.
[[nodiscard]] double time_at(const Json& json, std::string_view pointer);

}  // namespace ci_driver::github
