#pragma once

#include <memory>

#include "ci_driver/console/console.hpp"
#include "ci_driver/run/observer.hpp"

namespace ci_driver::console {

/// An observer that prints a run to `console`, which must outlive it: as plain lines for a
/// terminal, and in Actions with log groups and annotations too. With `labels_cells`, each line
/// starts with its cell's id, as it must where cells run side by side.
[[nodiscard]] std::unique_ptr<run::RunObserver> make_run_log(Console& console, bool labels_cells);

}  // namespace ci_driver::console
