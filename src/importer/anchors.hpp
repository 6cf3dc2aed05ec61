#pragma once

#include "nodes.hpp"

namespace ci_driver::importer {

/// Writes once, with an anchor, what several jobs of `matrix` repeat and no recipe can hold:
/// Actions steps, variables, conditions and platforms.
void anchor_repeats(Node& matrix);

}  // namespace ci_driver::importer
