#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/keyed_jobs.hpp"
#include "ci_driver/cutoff/choice.hpp"

namespace ci_driver::app {

/// Decides what is left of a plan's cells once their needs have ended. It decides once for each
/// job, so that its shards agree. Threads may share it.
class EarlyCutoff {
public:
  /// Describes the GPUs that a cell would get, where this machine is its runner.
  using DeviceSource = std::function<std::string(std::size_t cell)>;

  /// `project` and `plan` must outlive it.
  EarlyCutoff(const Project& project, const plan::Plan& plan, NeedPasses::Finder find_pass,
              KeyedJobs::SnapshotSource snapshot, DeviceSource devices = {});

  [[nodiscard]] NeedPasses& needs() { return m_needs; }
  [[nodiscard]] KeyedJobs& keyed_jobs() { return m_keyed_jobs; }

  [[nodiscard]] plan::Forecast forecast(std::size_t cell);
  /// Whether no shard of the cell's job is left.
  [[nodiscard]] bool cuts_off_job(std::size_t cell);
  /// If no work is left: puts the cell's result files in `folder`, and returns its result.
  [[nodiscard]] std::optional<results::Result> cut_off(std::size_t cell, const fs::path& folder,
                                                       bool with_outputs);
  /// The deal of a shard that takes a runner, if its job's tests could be decided.
  [[nodiscard]] std::optional<cutoff::ShardDeal> deal_of(std::size_t cell);

private:
  /// A pass that was found by a cell's second key.
  struct KeyPass {
    CachedPass pass;
    results::ResultFolder fetched;
  };

  /// What stands for the work of one job.
  struct Decision {
    std::map<std::size_t, KeyPass> passes;  ///< By cell.
    std::optional<cutoff::JobChoice> tests = {};
  };

  [[nodiscard]] const Decision& decision_for(std::size_t cell);
  [[nodiscard]] std::map<std::size_t, KeyPass> find_passes(
      const std::vector<std::size_t>& shards, const std::optional<std::string>& devices);
  [[nodiscard]] bool put_with_outputs(const std::string& cell, const KeyPass& found,
                                      const fs::path& folder) const;

  const Project& m_project;
  const plan::Plan& m_plan;
  NeedPasses m_needs;
  KeyedJobs m_keyed_jobs;
  DeviceSource m_devices;
  std::mutex m_mutex;  ///< For the rest.
  std::optional<TemporaryFolder> m_downloads;
  std::map<std::size_t, Decision> m_decisions;  ///< By a job's first shard.
};

}  // namespace ci_driver::app
