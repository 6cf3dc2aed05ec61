#pragma once

#include <string>

#include "ci_driver/app/environment.hpp"
#include "ci_driver/github/event.hpp"

namespace ci_driver::app {

/// The trust scope in which this call stores caches and passes. It is a branch's only if the code
/// that runs is known to be that branch's.
[[nodiscard]] std::string own_scope(const Environment& environment, const github::Event& event);

}  // namespace ci_driver::app
