#pragma once

#include "ci_driver/base/duration.hpp"

namespace ci_driver::process {

/// From now on SIGINT, SIGTERM and SIGHUP end every command, present and future, instead of this
/// process, which has a few seconds left to end by itself; and a closed output no longer ends it.
void catch_signals();

/// The first signal caught, or 0.
[[nodiscard]] int caught_signal();

/// A descriptor that is readable once a signal was caught.
[[nodiscard]] int cancellation_fd();

/// False if a signal cut the sleep short, or came before it.
bool sleep_for(Duration duration);

}  // namespace ci_driver::process
