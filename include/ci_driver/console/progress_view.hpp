#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/terminal.hpp"
#include "ci_driver/results/timing.hpp"

namespace ci_driver::console {

/// A run at one moment.
struct Progress {
  struct RunningCell {
    std::string id;
    std::string stage;
    Duration elapsed;
    std::optional<results::TimeLeft> left = {};
  };

  std::vector<RunningCell> running = {};
  Strings bars = {};       ///< The progress bars of transfers.
  std::size_t passed = 0;  ///< Or reused.
  std::size_t failed = 0;
  std::size_t blocked = 0;  ///< They will never start, because a need failed.
  std::size_t waiting = 0;
  Duration elapsed = {};
};

struct Area {
  std::size_t columns;
  std::size_t rows;
};

/// A row for each running cell and each bar, as many as fit in `room`, and then a summary:
///
///     build@cpu  compile   1m 12s  about 40s left
///     lint@cpu   ruff          3s
///     [2/7] 1m 20s: 1 failed, 1 passed, 2 running, 3 waiting
[[nodiscard]] Strings render_progress(const Progress& progress, Area room, const Painter& paint);

}  // namespace ci_driver::console
