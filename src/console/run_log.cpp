#include "ci_driver/console/run_log.hpp"

#include "actions_log.hpp"

namespace ci_driver::console {

std::unique_ptr<run::RunObserver> make_run_log(Console& console, bool labels_cells) {
  if (console.uses_workflow_commands()) {
    return std::make_unique<ActionsLog>(console, labels_cells);
  }
  return std::make_unique<TerminalLog>(console, labels_cells);
}

}  // namespace ci_driver::console
