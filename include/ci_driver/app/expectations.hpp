#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

/// Whether what was measured at a commit counts. Without a filter, all does.
using CommitFilter = std::function<bool(const std::string& commit)>;

struct ExpectationRequest {
  std::vector<std::size_t> running;  ///< The cells that are to run.
  fs::path results;                  ///< Where earlier local runs left theirs.
  bool is_partial = false;           ///< Only some tests or stages are to run.
  CommitFilter counts_for_levels = {};
};

/// The durations by which sharded jobs deal their tests, and the levels that metrics are judged
/// against. Where only some shards of a job run, they deal as the others did. If the history cannot
/// be read, it warns and does without.
[[nodiscard]] Expectations find_expectations(const Project& project, const plan::Plan& plan,
                                             const ExpectationRequest& request);

}  // namespace ci_driver::app
