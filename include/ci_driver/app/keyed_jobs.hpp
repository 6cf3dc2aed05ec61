#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "ci_driver/app/need_passes.hpp"
#include "ci_driver/cutoff/keyed_job.hpp"
#include "ci_driver/cutoff/standing.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/history/test_ledgers.hpp"

namespace ci_driver::app {

/// Gathers the inputs and the ledgers of a plan's jobs that have `reuse-tests`. It reads each once,
/// so that a job's shards see the same. Threads may share it.
class KeyedJobs {
public:
  using SnapshotSource = std::function<facts::Snapshot&()>;

  /// The arguments must outlive it.
  KeyedJobs(const Project& project, const plan::Plan& plan, NeedPasses& needs,
            SnapshotSource snapshot);

  /// Calls `use` with the cell's job, which no other thread uses meanwhile; or with null, if its
  /// inputs are not known.
  auto with_job(std::size_t cell, const auto& use) {
    const std::scoped_lock lock(m_jobs_mutex);
    return use(job_of(cell));
  }
  /// The ledgers of the cell's job, as they were when this was first called.
  const results::TestLedger& ledger_of(std::size_t cell);

  [[nodiscard]] const history::TestLedgers& ledgers() const { return m_ledgers; }
  [[nodiscard]] history::TestLedgers::Owner ledger_owner(std::size_t cell) const;
  /// This run, at this moment.
  [[nodiscard]] cutoff::Occasion occasion() const;

private:
  [[nodiscard]] cutoff::KeyedJob* job_of(std::size_t cell);
  [[nodiscard]] std::optional<cutoff::CellInputs> inputs_of(const std::vector<std::size_t>& shards);

  const Project& m_project;
  const plan::Plan& m_plan;
  NeedPasses& m_needs;
  SnapshotSource m_snapshot;
  history::TestLedgers m_ledgers;
  // These maps go by a job's first shard.
  std::mutex m_jobs_mutex;
  std::map<std::size_t, std::unique_ptr<cutoff::KeyedJob>> m_jobs;
  std::mutex m_ledgers_mutex;
  std::map<std::size_t, results::TestLedger> m_read_ledgers;
};

}  // namespace ci_driver::app
