#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "ci_driver/app/expectations.hpp"
#include "ci_driver/app/project.hpp"
#include "ci_driver/app/trigger.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/gpu/lease.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/report/verdict.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// The file in the results' folder where a run leaves the plan that it carried out.
inline constexpr std::string_view k_last_run_file = "last-run.json";

struct RunRequest {
  fs::path results;  ///< The folder for the results. Absolute.
  gpu::GpuAllocator gpu_allocator;
  std::string command;  ///< `ci-driver`, with the options that find this matrix again.
  run::Selection selection = {};
  bool no_gpu_check = false;
  bool only = false;  ///< Never run a need: it must have been delivered.
  /// The plan was read from a file. Its cells may then be run over several calls, so a need that
  /// has already passed under it is not run again.
  bool is_plan_saved = false;
  std::size_t jobs = 1;       ///< How many cells run at once.
  std::size_t each_jobs = 1;  ///< How many items of an `each` run at once.
  bool watches_all = false;   ///< Each cell also leaves `results::AllOpened`.
  bool is_in_copy = false;    ///< As in `run::Settings`.
  bool keeps_passes = false;  ///< In a copy too, so that a need is not built again and again.
  CommitFilter counts_for_levels = {};
  /// The results whose failures the selection means, if not those of the last local runs.
  std::optional<std::vector<results::Result>> failed_in = {};
  /// The files as the plan saw them, if it was made just now and nothing has run since. Otherwise
  /// the run scans them itself.
  std::shared_ptr<facts::Snapshot> snapshot = {};
};

struct RunOutcome {
  /// The scheduled cells alone, judged as the gate would judge them.
  report::Verdict verdict;
  /// Outputs that tell the workflow's later steps what to upload or save. Empty in a local call.
  StringMap step_outputs;
  /// The error to end with, if a pattern matched no test, or none of the failed tests was found.
  std::optional<std::string> no_match = {};
};

/// Runs the requested cells of `plan` that this machine can run, records their results, and tells
/// `observer` as it goes. Once this is called, a signal ends the running commands instead of the
/// process.
[[nodiscard]] RunOutcome run_cells(const Project& project, const plan::Plan& plan,
                                   const RunRequest& request, run::RunObserver& observer);

/// Prepares the one selected cell: its needs, its wheels, and its earlier stages if they are
/// missing. Then it leases the cell's GPUs, and returns what `visit` returns while it holds them.
/// If a need fails, it says so and returns the exit code of that run. Throws a UserError or an
/// InfraError if the inputs or the wheels cannot be put in place, and Interrupted after a signal.
[[nodiscard]] int enter_cell(const Project& project, const plan::Plan& plan, RunRequest request,
                             run::RunObserver& observer,
                             const std::function<int(const run::PreparedCell&)>& visit);

/// Gives a project that has no event the tier, the schedule and the parameters with which the
/// request's cells failed. `choices` go before those.
void plan_as_for_failures(const RunRequest& request, TriggerChoices choices, Project& project);

/// The commands and environment that `run_cells` would use, as text or JSON. It changes nothing.
[[nodiscard]] std::string describe_run(const Project& project, const plan::Plan& plan,
                                       const RunRequest& request, bool as_json);

}  // namespace ci_driver::app
