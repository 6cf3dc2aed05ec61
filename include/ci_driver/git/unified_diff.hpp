#pragma once

#include <string>
#include <string_view>

namespace ci_driver::git {

/// The hunks that turn `before` into `after`, with no file header.
[[nodiscard]] std::string unified_diff(std::string_view before, std::string_view after);

}  // namespace ci_driver::git
