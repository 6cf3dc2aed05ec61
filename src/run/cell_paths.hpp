#pragma once

#include <optional>

#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// The folders that one cell uses. Naming them touches nothing.
struct CellPaths {
  CellPaths(const Settings& settings, const matrix::Cell& cell);

  /// Takes the lock that lets one run of the cell at a time use these folders, if it is free.
  [[nodiscard]] std::optional<Fd> try_to_lock() const {
    return try_lock(fs::path(work) += ".lock");
  }

  const fs::path workspace;
  const fs::path result;  ///< Its result, logs and packed outputs.
  const fs::path work;    ///< Private to the cell, and emptied when it starts over. Holds the rest.
  const fs::path scratch;
  const fs::path runner_temp;  ///< Stands in for the folder that a runner gives each job.
  const fs::path venv;
  const fs::path checkouts;
  const fs::path checkpoint;
  const StringMap folders;  ///< The places of its lasting folders, by name.
};

/// The values that a cell's expressions see in this run, before its late values are known.
[[nodiscard]] expr::Context context_of(const matrix::Matrix& matrix, const plan::Plan& plan,
                                       const Settings& settings, const matrix::Cell& cell,
                                       const CellPaths& paths);
[[nodiscard]] inline expr::Context context_of(const Run& run, const matrix::Cell& cell,
                                              const CellPaths& paths) {
  return context_of(run.matrix, run.plan, run.settings, cell, paths);
}

}  // namespace ci_driver::run
