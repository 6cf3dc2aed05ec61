#pragma once

#include <chrono>
#include <optional>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::app {

/// While it lasts, a cancelled run still gets a few seconds to record what it found.
class Grace {
public:
  Grace() {
    if (process::caught_signal() != 0) {
      m_deadline.emplace(std::chrono::seconds(4), "the run was cancelled",
                         Deadline::Signals::ignored);
    }
  }

private:
  std::optional<Deadline> m_deadline;
};

}  // namespace ci_driver::app
