#pragma once

#include "ci_driver/starter/starter.hpp"

namespace ci_driver::starter {

/// Patterns for the repository's prose that no build or test seems to read. In doubt it leaves a
/// file out, which costs a run, where the opposite would cost a false green.
[[nodiscard]] Strings unread_prose(const Repository& repository);

}  // namespace ci_driver::starter
