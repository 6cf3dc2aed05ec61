#include "ci_driver/base/deadline.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace ci_driver {
namespace {

constexpr Duration k_sleep_slice = std::chrono::milliseconds(20);
/// Long enough for a sound disk, so that a small write still ends after a signal.
constexpr Duration k_call_slice = std::chrono::milliseconds(250);

std::atomic<bool> is_all_interrupted;
thread_local const Deadline* innermost_deadline = nullptr;

}  // namespace

Deadline::Deadline(std::optional<Duration> time, std::string why, Signals signals)
    : m_terms{.time = time, .why = std::move(why), .signals = signals},
      m_outer(std::exchange(innermost_deadline, this)) {}

Deadline::Deadline(const Deadline* inherited)
    : m_terms(inherited ? inherited->m_terms : Terms()),
      m_outer(std::exchange(innermost_deadline, this)) {}

Deadline::~Deadline() {
  innermost_deadline = m_outer;
}

const Deadline* Deadline::current() {
  return innermost_deadline;
}

void interrupt_all() noexcept {
  is_all_interrupted = true;
}

void throw_if_interrupted() {
  const auto* terms = innermost_deadline ? &innermost_deadline->m_terms : nullptr;
  if (is_all_interrupted && (!terms || terms->signals == Deadline::Signals::heeded)) {
    throw Interrupted("the run was cancelled");
  }
  if (terms && terms->time && terms->clock.elapsed() >= *terms->time) {
    throw TimedOut(terms->why);
  }
}

void sleep_unless_interrupted(Duration duration) {
  throw_if_interrupted();
  for (const Stopwatch clock; clock.elapsed() < duration; throw_if_interrupted()) {
    std::this_thread::sleep_for(std::min(k_sleep_slice, duration - clock.elapsed()));
  }
}

bool call_or_abandon(std::function<void()> call, Duration timeout) {
  std::packaged_task<void()> task(std::move(call));
  std::future<void> end = task.get_future();
  std::thread worker(std::move(task));
  try {
    for (const Stopwatch clock; end.wait_for(k_call_slice) != std::future_status::ready;) {
      throw_if_interrupted();
      if (clock.elapsed() >= timeout) {
        worker.detach();
        return false;
      }
    }
  } catch (const Interrupted&) {
    worker.detach();
    throw;
  }
  worker.join();
  end.get();
  return true;
}

}  // namespace ci_driver
