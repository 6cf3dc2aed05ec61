#include "ci_driver/base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include <sched.h>

#include "ci_driver/base/deadline.hpp"

namespace ci_driver {

std::size_t usable_cpus() {
  cpu_set_t cpus;
  return ::sched_getaffinity(0, sizeof cpus, &cpus) == 0
             ? static_cast<std::size_t>(CPU_COUNT(&cpus))
             : 1;
}

void in_parallel(std::size_t count, std::size_t width,
                 const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&, callers = Deadline::current()] {
    const Deadline deadline(callers);
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        work(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  // A future waits for its thread when it is destroyed, so none outlives this call.
  std::vector<std::future<void>> helpers(std::max<std::size_t>(std::min(width, count), 1) - 1);
  std::ranges::generate(helpers, [&] { return std::async(std::launch::async, take_turns); });
  take_turns();
  std::ranges::for_each(helpers, &std::future<void>::get);
}

}  // namespace ci_driver
