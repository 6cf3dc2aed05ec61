#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/inputs/environment.hpp"
#include "ci_driver/matrix/step.hpp"
#include "ci_driver/process/command.hpp"
#include "ci_driver/run/runner.hpp"
#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {

/// One run of a cell at a time may use its folders in a workspace.
[[nodiscard]] std::optional<Fd> try_lock_cell(const Settings& settings, const matrix::Cell& cell);

/// A cell's places, names and environment. Making one touches nothing, so a dry run shows just what
/// a real one uses.
struct CellSetup {
  CellSetup(const Run& run, std::size_t index);

  /// The values of `each`, with patterns turned into files. Throws a UserError if there are none.
  [[nodiscard]] std::vector<matrix::Item> items_of(const matrix::Step& step) const;
  /// The command that runs the file `script`.
  [[nodiscard]] process::Command command_for(const matrix::Invocation& invocation,
                                             const fs::path& script) const;
  [[nodiscard]] process::Command command_for(Strings arguments) const;
  [[nodiscard]] inputs::EnvironmentOrder environment_order() const;

  const Run& run;
  const Settings& settings;
  const matrix::Cell& cell;
  const matrix::Job& job;
  const plan::PlannedCell& planned;
  CellRef ref;
  Selection selection;
  fs::path folder;  ///< Of its result.
  fs::path work;
  fs::path scratch;
  fs::path venv;
  expr::Context context;
  Secrets secrets;
  Strings withheld;  ///< The caller's variables that a cache's build does not inherit.
  /// Stages add to these two as they run.
  StringMap env;
  Strings path;  ///< Folders to put before PATH, the first first.
  /// What the stages are pinned to. Nothing with `--no-gpu-check`.
  std::optional<std::vector<gpu::Device>> devices;
  std::vector<int> locks;  ///< Of their lease.
};

}  // namespace ci_driver::run
