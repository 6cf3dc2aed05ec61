#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "ci_driver/base/duration.hpp"

namespace ci_driver {

/// A wait was given up, for a signal or a Deadline. It is no InfraError and no `runtime_error`, so
/// code that takes a service's trouble for a miss lets it pass.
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

/// While it lives, it limits the waits of this thread and of the workers that `in_parallel` starts
/// for it. Only the innermost one counts.
class Deadline {
public:
  /// Ignoring them is for the little that must still be done after one.
  enum class Signals { heeded, ignored };

  /// Without `time`, there is no limit. `why` is what TimedOut will say.
  Deadline(std::optional<Duration> time, std::string why, Signals signals = Signals::heeded);
  /// A copy of another thread's `current()`, for this thread.
  explicit Deadline(const Deadline* inherited);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  /// This thread's, or null.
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

/// For each turn of a wait, or of work that can take long.
void throw_if_interrupted();

/// Throws Interrupted.
void sleep_unless_interrupted(Duration duration);

/// Runs a call that may hang in the kernel on a thread of its own, and abandons it when interrupted
/// or after `timeout`; so `call` must own all that it uses. False if patience ran out.
[[nodiscard]] bool call_or_abandon(std::function<void()> call, Duration timeout);

}  // namespace ci_driver
