#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/run/command_runner.hpp"
#include "ci_driver/run/earlier_passes.hpp"
#include "ci_driver/run/input_watcher.hpp"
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
  /// The part of a cell that is to run. Null if it runs whole, as every mere need does.
  [[nodiscard]] const CellChoice* choice_of(std::size_t cell) const {
    const auto found = schedule.choices.find(cell);
    return found == schedule.choices.end() ? nullptr : &found->second;
  }
  /// Whether a shell enters the cell. It then gets no result, and so is not observed.
  [[nodiscard]] bool is_visited(std::size_t cell) const {
    return settings.selection.is_visit && choice_of(cell) != nullptr;
  }
};

/// The check probes the GPUs once, and only for a cell that uses one.
[[nodiscard]] FitCheck make_fit_check(const gpu::Host& host, const std::string& arch);

/// Describes this machine for `make_schedule`. With `trust_results`, earlier results may stand for
/// needs.
[[nodiscard]] Machine this_machine(const matrix::Matrix& matrix, const plan::Plan& plan,
                                   const Settings& settings, bool trust_results);

/// A cell that is ready for a command of the user's.
struct PreparedCell {
  process::Command command;  ///< Has its folder, variables and locks, and no arguments.
  fs::path folder;           ///< For files that the command needs, such as a shell's start-up file.
  /// Why a stage failed that ran just now to prepare the cell, if one did.
  std::optional<std::string> failure;
};

using Visit = std::function<void(const PreparedCell&)>;

/// The interfaces through which a run acts. A test can give fakes.
struct Collaborators {
  CommandRunner& commands;
  EarlierPasses& earlier_passes;
  RunObserver& observer;
  InputWatcher* input_watcher = nullptr;  ///< Without one, no cell is observed.
  /// Called for the cell of a selection that `is_visit`. That cell gets no result, and no
  /// `cell_started`; an error in preparing it is thrown.
  Visit visit = {};
};

/// Runs the schedule, and writes each cell's result as it ends. A cell that never starts, because a
/// need failed or a signal came, has no result.
[[nodiscard]] std::vector<results::ResultFolder> execute(const Run& run, const Collaborators& with);

/// Where a cell's result, logs and packed outputs go.
[[nodiscard]] fs::path result_folder(const Settings& settings, const matrix::Cell& cell);

/// The commands and environment that `execute` would use, as text or JSON. It changes nothing.
[[nodiscard]] std::string dry_run(const Run& run, bool as_json);

}  // namespace ci_driver::run
