#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

struct ExpectationRequest {
  std::vector<std::size_t> running;               ///< The cells that are to run.
  fs::path results;                               ///< Where earlier local runs left theirs.
  bool is_partial = false;                        ///< Only some tests or stages are to run.
  std::set<std::string> unlevelled_commits = {};  ///< Their measurements count for no level.
};

/// The durations by which sharded jobs deal their tests, and the levels that metrics are judged
/// against. Where only some shards of a job run, they deal as the others did. If the history cannot
/// be read, it warns and does without.
[[nodiscard]] Expectations find_expectations(const Project& project, const plan::Plan& plan,
                                             const ExpectationRequest& request);

}  // namespace ci_driver::app
