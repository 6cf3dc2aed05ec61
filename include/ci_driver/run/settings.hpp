#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/gpu/lease.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/run/selection.hpp"

namespace ci_driver::run {

/// How `run` was called, and where.
struct Settings {
  fs::path workspace;
  fs::path results;
  StringMap env;  ///< The driver's own, secrets included.
  gpu::GpuAllocator gpu_allocator;
  std::string arch;
  std::string host;
  bool in_actions = false;
  std::size_t attempt = 1;
  std::string command;  ///< `ci-driver`, with the options that find this matrix again.
  const inputs::Services& services;
  /// The cells' fingerprints at this moment: on a desk, files may be edited during a run.
  std::function<Strings()> current_fingerprints;
  /// A file that the cell reads and that has been written since then, even if it is as it was.
  std::function<std::optional<std::string>(const matrix::Cell&, double since)> rewritten_input;
  /// Called when a cell's stages end, so that what they made is not taken for such an edit.
  std::function<void(const matrix::Cell&)> note_made_files;
  /// The workspace's files that git tracks; nothing outside a repository.
  std::function<std::optional<std::set<std::string>>()> tracked_files;

  Selection selection;
  bool no_gpu_check = false;
  bool only = false;  ///< Never run a need: it must have been delivered.
  std::size_t jobs = 1;
  std::size_t each_jobs = 1;

  [[nodiscard]] const RunContext& context() const { return services.context; }
};

}  // namespace ci_driver::run
