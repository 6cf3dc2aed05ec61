#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ci_driver/results/result.hpp"
#include "ci_driver/results/savings.hpp"

/// What the history tells: which tests are flaky, where a metric stepped, which runner is sick.
/// These are pure functions of records, which always come newest first.
namespace ci_driver::analysis {

struct Reading {
  std::string stage;
  std::string name;
  std::string unit;
  Better better = Better::unknown;
  double value = 0;
};

/// An attempt without its tests.
struct AttemptSummary {
  std::string cell = {};
  std::string scope = {};
  std::string record = {};  ///< Its path in its scope's folder.
  results::Status status = results::Status::passed;
  bool is_partial = false;
  bool has_carried_work = false;
  std::string commit = {};
  std::uint64_t run = 0;
  std::size_t run_attempt = 1;
  /// What sets its run apart from those of a push or a pull request: "nightly", "size=large".
  std::string schedule = {};
  std::string params = {};
  Tier tier = Tier::presubmit;
  /// Two attempts had the same inputs if they have either of these in common, and it is not empty.
  std::string inputs = {};
  std::string second_key = {};

  std::string runner = {};
  std::vector<results::Device> devices = {};
  double started = 0;
  double seconds = 0;
  double gpu_wait = 0;
  double seconds_saved = 0;      ///< By the tests that it reused.
  double seconds_spareable = 0;  ///< What a pull request would have saved by early cutoff.
  std::size_t tests = 0;
  results::MissRate miss_rate = {};
  std::vector<Reading> readings = {};  ///< Read only where they are asked for.

  /// Whether its outcome says something of its inputs, unlike a fault or a run of chosen tests.
  [[nodiscard]] bool is_evidence() const {
    return !is_partial && (status == results::Status::passed || status == results::Status::failed);
  }
  /// The time for which it held GPUs, times their number.
  [[nodiscard]] double gpu_seconds() const {
    return (seconds - gpu_wait) * static_cast<double>(devices.size());
  }
};

using Summaries = std::vector<AttemptSummary>;

/// One stage's tests in one attempt. Nearly all pass, and attempts share the list of those.
struct StageTests {
  std::string id;
  std::string name;
  results::Status status = results::Status::passed;
  std::shared_ptr<const Strings> passing = {};  ///< Null if there are none.
  std::vector<float> seconds = {};              ///< Of each of `passing`.
  std::vector<results::TestCase> others = {};
};

struct AttemptTests {
  const AttemptSummary* attempt;
  std::vector<StageTests> stages;
};

/// What only a run as a whole knows: a cell that is spared makes no attempt, and one that waits for
/// a runner has not begun its own.
struct RunRecord {
  struct Job {
    std::string cell;
    std::string runner;
    double queue_seconds = 0;
    bool is_lost = false;  ///< It failed, and left no result.
  };

  double time = 0;
  std::uint64_t run = 0;  ///< Zero for a local run.
  std::size_t run_attempt = 1;
  Strings spared = {};  ///< The GPU cells that it skipped, reused or cut off.
  std::vector<Job> jobs = {};
};

using RunRecords = std::vector<RunRecord>;

}  // namespace ci_driver::analysis
