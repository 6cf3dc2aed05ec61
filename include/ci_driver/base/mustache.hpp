#pragma once

#include "ci_driver/base/json.hpp"

namespace ci_driver {

/// Fills in a Mustache template. Values go in as they are: whoever makes `values` has escaped them.
/// Null and the empty text are false. Throws a UserError if `text` is no template.
[[nodiscard]] std::string fill_template(const std::string& text, const Json& values);

}  // namespace ci_driver
