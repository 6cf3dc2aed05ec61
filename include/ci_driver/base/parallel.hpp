#pragma once

#include <cstddef>
#include <functional>

namespace ci_driver {

/// How many CPUs this process may use.
[[nodiscard]] std::size_t usable_cpus();

/// Calls `work(0)` to `work(count - 1)`, up to `width` at a time. If a call throws, no more are
/// started, and the exception is rethrown once the running calls have ended.
void in_parallel(std::size_t count, std::size_t width,
                 const std::function<void(std::size_t)>& work);

}  // namespace ci_driver
