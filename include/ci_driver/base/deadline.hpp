#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "ci_driver/base/duration.hpp"

namespace ci_driver {

/// Thrown when a signal or a Deadline ends a wait. It is neither an InfraError nor a
/// `runtime_error`, so code that treats a service's errors as a cache miss does not catch it.
class Interrupted : public std::exception {
public:
  explicit Interrupted(std::string why) : m_why(std::move(why)) {}

  [[nodiscard]] const char* what() const noexcept override { return m_why.c_str(); }

private:
  std::string m_why;
};

/// The Interrupted that a Deadline throws.
class TimedOut : public Interrupted {
public:
  using Interrupted::Interrupted;
};

/// Limits how long this thread may wait while the Deadline exists. It also applies to the workers
/// that `in_parallel` starts from this thread. Only the innermost Deadline counts.
class Deadline {
public:
  /// Whether signals interrupt waits. Clean-up that must still happen after a signal ignores them.
  enum class Signals { heeded, ignored };

  /// Without `time`, there is no limit. `why` is what TimedOut will say.
  Deadline(std::optional<Duration> time, std::string why, Signals signals = Signals::heeded);
  /// A copy of another thread's `current()`, for this thread.
  explicit Deadline(const Deadline* inherited);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  /// This thread's innermost Deadline, or null.
  [[nodiscard]] static const Deadline* current();

private:
  friend void throw_if_interrupted();

  struct Terms {
    Stopwatch clock = {};
    std::optional<Duration> time = {};
    std::string why = {};
    Signals signals = Signals::heeded;
  };

  Terms m_terms;
  const Deadline* m_outer;
};

/// Interrupts every wait, present and future. A signal handler may call it.
void interrupt_all() noexcept;

/// Throws Interrupted if a signal has come or the Deadline has passed. Call it in every loop that
/// waits, or that can take long.
void throw_if_interrupted();

/// Sleeps, and throws Interrupted as soon as a signal or the Deadline ends the wait.
void sleep_unless_interrupted(Duration duration);

/// Runs `call`, which may hang in the kernel, on a thread of its own. The thread is abandoned on an
/// interruption or after `timeout`, so `call` must own all that it uses. Returns false if it timed
/// out.
[[nodiscard]] bool call_or_abandon(std::function<void()> call, Duration timeout);

}  // namespace ci_driver
