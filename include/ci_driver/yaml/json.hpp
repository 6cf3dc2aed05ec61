#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

/// Whether a bare whole number or boolean becomes one, or stays text like every other scalar.
enum class Scalars { as_text, typed };

[[nodiscard]] Json json_of(const Node& node, Scalars scalars);

}  // namespace ci_driver::yaml
