#pragma once

#include "ci_driver/starter/starter.hpp"

namespace ci_driver::starter {

/// Returns patterns for the documentation files that no build or test seems to read. In doubt it
/// leaves a file out: that costs a needless run, whereas listing it could cause a false pass.
[[nodiscard]] Strings unread_prose(const Repository& repository);

}  // namespace ci_driver::starter
