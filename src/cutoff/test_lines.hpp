#pragma once

#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/json.hpp"

// What keys files and traces have in common: each is JSON lines, and several may name one test.
namespace ci_driver::cutoff {

/// The line's `test`, as a report shows it. Throws a UserError unless it is a name.
[[nodiscard]] std::string test_named_by(const Json& line);

/// The line's `key`. Throws a UserError if it is not text.
[[nodiscard]] std::optional<std::string> key_in(const Json& line);

/// The key of a test whose lines have these.
[[nodiscard]] std::optional<std::string> merge_keys(const std::set<std::string>& keys);

}  // namespace ci_driver::cutoff
