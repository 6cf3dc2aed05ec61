#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/run/command_runner.hpp"
#include "ci_driver/run/earlier_passes.hpp"
#include "ci_driver/run/observer.hpp"
#include "ci_driver/run/schedule.hpp"

namespace ci_driver::run {

/// The output by which a cache's cell asks the workflow to save it in GitHub's cache.
inline constexpr const char* k_save_output = "ci-driver-save";

/// One call of `run`. What it refers to must outlive it.
struct Run {
  const matrix::Matrix& matrix;
  const plan::Plan& plan;
  const Settings& settings;
  const Schedule& schedule;

  [[nodiscard]] CellRef cell(std::size_t index) const {
    return {index, matrix.cells[index], plan.cells[index]};
  }
  /// Which of a cell's stages to run. A cell that is scheduled only as a need runs them all.
  [[nodiscard]] Selection selection_of(std::size_t cell) const {
    return has(schedule.chosen, cell) ? settings.selection : Selection();
  }
};

/// Describes this machine for `make_schedule`. With `trust_results`, earlier results may stand for
/// needs.
[[nodiscard]] Machine this_machine(const matrix::Matrix& matrix, const plan::Plan& plan,
                                   const Settings& settings, bool trust_results);

/// The interfaces through which a run acts. A test can give fakes.
struct Collaborators {
  CommandRunner& commands;
  const EarlierPasses& earlier_passes;
  RunObserver& observer;
};

/// Runs the schedule, and writes each cell's result as it ends. A cell that never starts, because a
/// need failed or a signal came, has no result.
[[nodiscard]] std::vector<results::ResultFolder> execute(const Run& run, const Collaborators& with);

/// Where a cell's result, logs and packed outputs go.
[[nodiscard]] fs::path result_folder(const Settings& settings, const matrix::Cell& cell);

/// The commands and environment that `execute` would use, as text or JSON. It changes nothing.
[[nodiscard]] std::string dry_run(const Run& run, bool as_json);

}  // namespace ci_driver::run
