#pragma once

#include "ci_driver/base/json.hpp"

namespace ci_driver::report {

/// Values go in as they are: whoever makes `values` has escaped them. Null is false.
[[nodiscard]] std::string fill(const std::string& text, const Json& values);

}  // namespace ci_driver::report
