#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "ci_driver/process/command.hpp"
#include "ci_driver/run/input_watcher.hpp"

namespace ci_driver::run {

/// Has a cell's commands watched. It starts with the first of them, so a cell that runs none costs
/// nothing and has no observation.
class CellWatch {
public:
  /// `watcher` may be null.
  CellWatch(const CellRef& cell, InputWatcher* watcher) : m_cell(cell), m_watcher(watcher) {}

  /// Calls `run`, and takes what is opened meanwhile for the cell's doing. Threads may share it.
  process::Outcome during(const process::Command& command, const std::string& script,
                          const std::function<process::Outcome()>& run);
  /// Ends the watch, and puts what it saw in `result`. A second call does nothing.
  void finish(const LearntInputs& by_caches, results::Result& result);

private:
  CellRef m_cell;
  InputWatcher* m_watcher;
  std::mutex m_mutex;  ///< For starting.
  bool m_has_started = false;
  std::unique_ptr<observe::Watch> m_watch;
};

}  // namespace ci_driver::run
