#pragma once

#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

/// Gives each entry and item of a parsed tree the comment lines that stand right above it.
void attach_comments(Node& root);

}  // namespace ci_driver::yaml
