#pragma once

#include "ci_driver/base/json.hpp"

namespace ci_driver {

/// Fills in a Mustache template. Values are inserted without escaping, so the caller must escape
/// them. Null and the empty string count as false. Throws a UserError if `text` is not a valid
/// template.
[[nodiscard]] std::string fill_template(const std::string& text, const Json& values);

}  // namespace ci_driver
