#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ci_driver/console/console.hpp"
#include "ci_driver/results/timing.hpp"
#include "ci_driver/run/observer.hpp"

namespace ci_driver::console {

/// Says how long a cell usually takes, if that is known. Several threads may call it at once.
using TimingLookup = std::function<std::optional<results::Timing>(const std::string& cell)>;

/// An observer that shows a run's progress below the text of `console`, until it is destroyed.
/// `console` must outlive it. Unless the run has several cells and the console is interactive, it
/// shows nothing and never calls `usual_timing`.
[[nodiscard]] std::unique_ptr<run::RunObserver> make_live_progress(Console& console,
                                                                   TimingLookup usual_timing);

}  // namespace ci_driver::console
