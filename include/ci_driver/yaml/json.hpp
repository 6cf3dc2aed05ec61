#pragma once

#include "ci_driver/base/json.hpp"
#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

/// How to convert unquoted integers and booleans: to strings like all other scalars, or to JSON's
/// own types.
enum class Scalars { as_text, typed };

[[nodiscard]] Json json_of(const Node& node, Scalars scalars);

}  // namespace ci_driver::yaml
