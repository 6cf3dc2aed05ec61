#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/run/console.hpp"
#include "ci_driver/run/schedule.hpp"

namespace ci_driver::run {

/// Among a cache's outputs if only the workflow's own step can hand it on.
inline constexpr const char* k_save_output = "ci-driver-save";

/// One call of `run`. What it refers to must outlive it.
struct Run {
  const matrix::Matrix& matrix;
  const plan::Plan& plan;
  const Settings& settings;
  const Schedule& schedule;

  /// Whether `--stage` applies to the cell, which then keeps no cache and packs no outputs.
  [[nodiscard]] bool is_narrowed(std::size_t cell) const {
    return !settings.stages.empty() && has(schedule.chosen, cell);
  }
};

/// This machine, for `make_schedule`. With `trust_results`, earlier results may stand for needs.
[[nodiscard]] Machine this_machine(const matrix::Matrix& matrix, const plan::Plan& plan,
                                   const Settings& settings, bool trust_results);

struct Execution {
  /// A cell that never starts, because a need failed or a signal came, has none.
  std::vector<results::ResultFolder> results;
  /// For a record that no store took: the name of the artifact that must stand for it, after the
  /// workflow's id.
  std::string record_artifact;
};

/// Runs the schedule, and writes and records each cell's result as it ends.
[[nodiscard]] Execution execute(const Run& run, Console& console);

/// The commands and environment that `execute` would use, as text or JSON. It changes nothing.
[[nodiscard]] std::string dry_run(const Run& run, bool as_json);

}  // namespace ci_driver::run
