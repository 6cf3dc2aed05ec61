#pragma once

#include <string>

#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

/// Writes `map` as block YAML that YAML 1.1 and 1.2 readers understand alike. Blank lines separate
/// its sections, and the entries of the maps and lists under the keys in `airy`.
[[nodiscard]] std::string emit(const Node& map, const Strings& airy = {});

}  // namespace ci_driver::yaml
