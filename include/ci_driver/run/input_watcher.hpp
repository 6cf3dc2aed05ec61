#pragma once

#include <memory>

#include "ci_driver/observe/watcher.hpp"
#include "ci_driver/run/observer.hpp"

namespace ci_driver::run {

/// Notes what cells open besides their declared inputs. Cells call it side by side.
class InputWatcher {
public:
  InputWatcher() = default;
  InputWatcher(const InputWatcher&) = delete;
  InputWatcher& operator=(const InputWatcher&) = delete;
  virtual ~InputWatcher() = default;

  /// Asked just before a cell's first command, which has these variables. Null if the cell is not
  /// to be watched.
  [[nodiscard]] virtual std::unique_ptr<observe::Watch> watch(const CellRef& cell,
                                                              const StringMap& variables) = 0;
  /// Told what the watch saw, before the cell's products are kept. It gives `result` its
  /// observation, and a second key if that has changed. `by_caches` is what the builds of the
  /// cell's caches opened, beyond what the plan knew.
  virtual void learn(const CellRef& cell, observe::Sighting sighting, const LearntInputs& by_caches,
                     results::Result& result) = 0;
};

}  // namespace ci_driver::run
