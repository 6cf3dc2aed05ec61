#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/analysis/bisection.hpp"
#include "ci_driver/app/run.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::app {

struct BisectRequest {
  std::string range;  ///< `GOOD..BAD`
  /// How each commit is run. Its selection has the cells, and the patterns of `--test`.
  RunRequest run;
  TriggerChoices choices = {};
  std::optional<std::size_t> repeats =
      {};                 ///< By default, once, or as often as a flaky test needs.
  bool is_fresh = false;  ///< Neither the history nor an earlier call counts.
};

/// What one commit turned out to be.
struct BisectStep {
  git::Commit commit;
  analysis::Verdict verdict;
  std::size_t runs;  ///< In this call. With none, it was known already.
};

struct Bisection {
  /// Oldest first. There is more than one only if all but the last cannot be tested.
  std::vector<git::Commit> candidates;
  std::vector<BisectStep> steps;
  std::size_t commits = 0;
};

/// Carries out a run, and shows it to the user.
using BisectRunner =
    std::function<RunOutcome(const Project&, const plan::Plan&, const RunRequest&)>;

/// Finds the first commit at which the selected cells fail, in a checkout of its own. Throws a
/// UserError if they pass at the bad commit or fail at the good one, an InfraError at a fault of
/// the machine, and Interrupted. What it has found by then is kept for the next call.
[[nodiscard]] Bisection bisect(const Project& project, BisectRequest request,
                               const BisectRunner& run);

}  // namespace ci_driver::app
