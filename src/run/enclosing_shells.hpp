#pragma once

#include "cell_paths.hpp"
#include "ci_driver/gpu/lease.hpp"

// A shell holds its cell's folders and GPUs until it ends, so a ci-driver that was started in it
// must not wait for them. The shell lists them in a variable, along with those of any outer shell.
namespace ci_driver::run {

/// Adds a cell's folders and GPUs to that list, in the variables of its shell.
void note_held_by_shell(StringMap& env, const CellPaths& paths, const gpu::Lease& lease);

/// Throws a UserError if a shell around this process is using the cell's folders.
void refuse_folders_of_shell(const Settings& settings, const matrix::Cell& cell);

/// Throws an InfraError if the shells around this process leave too few GPUs for `request`.
void refuse_gpus_of_shell(const Settings& settings, const gpu::GpuRequest& request);

}  // namespace ci_driver::run
