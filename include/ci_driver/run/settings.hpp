#pragma once

#include <cstddef>
#include <string>

#include "ci_driver/gpu/lease.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/run/selection.hpp"
#include "ci_driver/run/work_tree.hpp"

namespace ci_driver::run {

/// How `run` was called, and where.
struct Settings {
  fs::path workspace;
  fs::path results;
  StringMap env;  ///< The driver's own, secrets included.
  gpu::GpuAllocator gpu_allocator;
  std::string command;  ///< `ci-driver`, with the options that find this matrix again.
  const inputs::Services& services;
  WorkTree& work_tree;

  Selection selection;
  bool no_gpu_check = false;
  bool only = false;  ///< Never run a need: it must have been delivered.
  std::size_t jobs = 1;
  std::size_t each_jobs = 1;
  bool watches_all = false;  ///< Each cell also leaves `results::AllOpened`.
  /// The workspace is a copy, and a cell may read the original unseen. So its results are no
  /// evidence for reuse, or for forgetting an input.
  bool is_in_copy = false;
  /// Tells the project's lasting folders from those of other repositories on this machine.
  std::string project = {};

  [[nodiscard]] const RunContext& context() const { return services.context; }
};

}  // namespace ci_driver::run
