#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/github/event.hpp"

namespace ci_driver::github {

/// Events and the REST API describe a pull request alike.
[[nodiscard]] PullRequest read_pull_request(const Json& json);

}  // namespace ci_driver::github
