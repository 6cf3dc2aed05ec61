#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/matrix/late_values.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/last_run.hpp"
#include "ci_driver/results/result.hpp"
#include "ci_driver/run/choice.hpp"
#include "ci_driver/run/settings.hpp"

namespace ci_driver::run {

/// Tells why a machine cannot stand for a cell's platform, if it cannot.
using FitCheck = std::function<std::optional<std::string>(const matrix::Cell&)>;

/// What the scheduler needs to know of this machine. It asks only where the answer matters.
struct Machine {
  FitCheck why_unfit;
  /// Whether a cache with the planned key is stored.
  std::function<bool(std::size_t cell)> has_cache;
  /// Results that may stand for a need, if they are passes for this plan.
  std::vector<results::ResultFolder> earlier = {};
  /// The cell's tests and failures, for a selection that chooses tests.
  std::function<std::optional<results::LastRun>(const matrix::Cell&)> last_run = {};
};

/// What one run is to do. Cells are positions in the matrix, and so in the plan.
struct Schedule {
  std::vector<std::size_t> cells;             ///< Those to run, with needs first.
  std::vector<std::size_t> chosen;            ///< Those of them that are not there only as a need.
  std::map<std::size_t, CellChoice> choices;  ///< For those that run only in part.
  std::vector<SoughtTest> sought;             ///< What the choices are to find.
  /// For each need that is not run, the folder of its result; empty if it comes from a store.
  std::map<std::size_t, fs::path> delivered;
  /// The needs that ran elsewhere, and found that none of their stages applies.
  std::vector<std::size_t> skipped_needs;
  /// For the jobs with `if-needs`: the cells that they follow, that are not run, and did not pass.
  std::map<std::size_t, matrix::Ended> unpassed;
  /// The plan as this run carries it out: what it leaves to others is skipped and untested.
  plan::Plan record;
  Strings notes;
};

[[nodiscard]] matrix::Ending ending_of(results::Status status);

/// Throws a UserError unless `plan` was made from `matrix`.
void require_same_matrix(const matrix::Matrix& matrix, const plan::Plan& plan);

/// Picks the selected cells, or else the planned ones that this machine can run, and adds the needs
/// that are not delivered. Throws a UserError for a selector or stage that is not there, for
/// failures of which none can run here, or for a plan of another matrix.
[[nodiscard]] Schedule make_schedule(const matrix::Matrix& matrix, const plan::Plan& plan,
                                     const Settings& settings, const Machine& machine);

/// Why a machine of this architecture and these GPUs cannot stand for `platform`, if it cannot.
/// Without an inventory, only the architecture is checked.
[[nodiscard]] std::optional<std::string> why_unfit(const matrix::Platform& platform,
                                                   const std::string& arch,
                                                   const gpu::Inventory* inventory);

[[nodiscard]] gpu::GpuRequest gpu_request_of(const matrix::Platform& platform);

}  // namespace ci_driver::run
