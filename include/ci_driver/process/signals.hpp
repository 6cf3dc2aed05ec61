#pragma once

#include "ci_driver/base/duration.hpp"

namespace ci_driver::process {

/// Makes SIGINT, SIGTERM and SIGHUP end every running and later command. This process then has a
/// few seconds to end by itself. SIGPIPE no longer ends it.
void catch_signals();

/// Acts as if `signal` had been caught. A signal handler may call it.
void cancel(int signal);

/// The first signal caught, or 0.
[[nodiscard]] int caught_signal();

/// A descriptor that is readable once a signal was caught.
[[nodiscard]] int cancellation_fd();

/// Sleeps, and returns false if a signal cut the sleep short or came before it.
bool sleep_for(Duration duration);

}  // namespace ci_driver::process
