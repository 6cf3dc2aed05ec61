#pragma once

#include <string>

#include "ci_driver/app/project.hpp"
#include "ci_driver/app/run.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::app {

/// The cell that `selector` means on this machine. Of several, those that cannot run here are left
/// out. Of one cell's shards, it is the first that failed last time, or else the first that has
/// run. Throws a UserError if no cell is left, or more than one.
[[nodiscard]] const matrix::Cell& cell_to_enter(const Project& project, const plan::Plan& plan,
                                                const RunRequest& request,
                                                const std::string& selector);

/// The command that starts the user's shell in a prepared cell. The shell reads the user's rc
/// files, puts back what they changed of the cell's variables, and names the cell in its prompt.
/// This writes the start-up files that do so.
[[nodiscard]] process::Command users_shell_in(const Project& project, const matrix::Cell& cell,
                                              const run::PreparedCell& prepared,
                                              bool is_interactive);

}  // namespace ci_driver::app
