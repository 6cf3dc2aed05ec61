#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "ci_driver/base/deadline.hpp"

namespace ci_driver::run {

/// Counts a cell's time against its job's `timeout`, from when it is made.
class JobTimer {
public:
  explicit JobTimer(std::optional<Duration> timeout) : m_timeout(timeout) {}

  /// Nothing if the job has no timeout. Zero once it has passed.
  [[nodiscard]] std::optional<Duration> time_left() const {
    if (!m_timeout) {
      return std::nullopt;
    }
    return std::max(*m_timeout - (m_clock.elapsed() - m_waited), Duration::zero());
  }
  /// The reason that a cell gives once its time has run out.
  [[nodiscard]] std::string timeout_reason() const {
    return "the job timed out after " + format_duration(m_timeout.value_or(Duration()));
  }
  /// Limits this thread's waits and transfers to the time that is left.
  [[nodiscard]] Deadline deadline() const { return {time_left(), timeout_reason()}; }
  /// Leaves out time that is not the job's doing, such as a wait for a GPU.
  void discount(Duration waited) { m_waited += waited; }

private:
  std::optional<Duration> m_timeout;
  Stopwatch m_clock;
  Duration m_waited{};
};

}  // namespace ci_driver::run
