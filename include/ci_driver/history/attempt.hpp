#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/core/tier.hpp"
#include "ci_driver/results/result.hpp"
#include "ci_driver/results/savings.hpp"

namespace ci_driver::history {

/// One run of one cell, as the history keeps it. Its stages and tests are read separately, with
/// `History::read_result`, because most questions do not need them.
struct Attempt {
  std::string cell = {};
  results::Status status = results::Status::passed;
  std::string reason = {};
  std::optional<std::string> partial = {};  ///< Why it was not the whole cell.
  bool is_pass = false;                     ///< Whether it proved that its fingerprint passes.
  Fingerprint fingerprint = {};             ///< Empty outside a repository.

  /// If the whole cell passed and yet `is_pass` is false: "it ran without the secret TOKEN".
  std::string why_not_reusable = {};

  std::string commit = {};
  std::uint64_t run = 0;        ///< The workflow run, or zero for a local one.
  std::size_t run_attempt = 1;  ///< Counts up when the workflow run is re-run.
  Tier tier = Tier::presubmit;
  std::string scope = {};
  std::string runner = {};  ///< `RUNNER_NAME`, or else the host.
  std::vector<results::Device> devices = {};

  double started = 0;  ///< Seconds since 1970.
  double seconds = 0;
  results::TestCounts tests = {};
  results::MissRate miss_rate = {};
  bool has_carried_work = false;  ///< Tests were left out, so it took less than the usual time.

  double seconds_saved = 0;      ///< What those would have taken.
  double seconds_spareable = 0;  ///< What a pull request would have saved by early cutoff.
  /// For a shard, the fingerprint of its job's first. Tests move between shards, and by this their
  /// inputs can still be compared.
  std::string job_fingerprint = {};

  /// Its record's path in its scope's folder. The history sets it when it reads the record.
  std::string record = {};

  [[nodiscard]] double ended() const { return started + seconds; }
  /// A short name for it, which `history show` takes.
  [[nodiscard]] std::string id() const;
};

/// Sets the fields that a result has too. The caller sets the rest.
[[nodiscard]] Attempt attempt_of(const results::Result& result);

}  // namespace ci_driver::history
