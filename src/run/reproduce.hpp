#pragma once

#include <string>

#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// The command that runs again what failed in `result`, quoted for a shell. It names the failed
/// tests, unless something else failed too.
[[nodiscard]] std::string reproduce_command(const Run& run, std::size_t cell,
                                            const results::Result& result);

}  // namespace ci_driver::run
