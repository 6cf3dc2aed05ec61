#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/cutoff/choice.hpp"
#include "ci_driver/facts/snapshot.hpp"
#include "ci_driver/history/test_ledgers.hpp"

namespace ci_driver::app {

/// Gathers what early cutoff decides from, for the cells of one plan whose needs have ended. Each
/// answer is found once, so that a job's shards get the same. Threads may share it.
class EarlyCutoff {
public:
  /// Finds the pass of a need that ran for this plan.
  using PassFinder = std::function<std::optional<results::ResultFolder>(std::size_t need)>;
  using SnapshotSource = std::function<facts::Snapshot&()>;

  /// A job with `reuse-tests`, and what is known of its tests.
  struct Tests {
    std::unique_ptr<cutoff::KeyedJob> job;  ///< Null if its inputs are not known.
    const results::TestLedger& ledger;
    cutoff::Occasion occasion;
    std::optional<cutoff::JobChoice> choice = {};
  };

  /// `project` and `plan` must outlive it.
  EarlyCutoff(const Project& project, const plan::Plan& plan, PassFinder find_pass,
              SnapshotSource snapshot);

  /// The pass of a need, from this run or the one that the plan reuses. Null if it is not known.
  [[nodiscard]] const results::ResultFolder* pass_of(std::size_t need);
  /// Nothing for a cell that has no need with outputs and no `reuse-tests`, as its fingerprint says
  /// as much; and where such a need's pass is not known.
  [[nodiscard]] std::optional<std::string> key_of(std::size_t cell);
  /// By cell: the digest of each need's outputs that the key stands for.
  [[nodiscard]] StringMap needs_of(std::size_t cell);

  /// What would be left of the cell. `devices` are this machine's, if it is the runner.
  [[nodiscard]] plan::Forecast forecast(std::size_t cell,
                                        const std::optional<std::string>& devices = {});
  /// If no work is left: puts the cell's result files in `folder`, and returns its result.
  [[nodiscard]] std::optional<results::Result> cut_off(
      std::size_t cell, const fs::path& folder, bool with_outputs,
      const std::optional<std::string>& devices = {});
  /// Whether no shard of the cell's job would run, if the plan allowed that.
  [[nodiscard]] bool would_cut_off_job(std::size_t cell);
  /// The deal of a shard that takes a runner, if its job's tests could be decided.
  [[nodiscard]] std::optional<cutoff::Deal> deal_of(std::size_t cell);

  /// Calls `use` with the tests of the cell's job, which no other thread uses meanwhile.
  auto with_tests(std::size_t cell, const auto& use) {
    const std::scoped_lock lock(m_mutex);
    return use(tests_of(cell));
  }
  [[nodiscard]] const history::TestLedgers& ledgers() const { return m_ledgers; }
  /// The ledgers of the cell's job, as they were when this was first called.
  const results::TestLedger& read_ledger(std::size_t cell);
  /// This run, at this moment.
  [[nodiscard]] cutoff::Occasion occasion() const;

private:
  struct KeyPass {
    CachedPass pass;
    results::ResultFolder fetched;
  };

  [[nodiscard]] std::vector<std::size_t> shards_of(std::size_t cell) const;
  [[nodiscard]] const KeyPass* pass_by_key(std::size_t cell,
                                           const std::optional<std::string>& devices);
  void find_passes_by_key(const std::vector<std::size_t>& shards);
  [[nodiscard]] bool put_with_outputs(const std::string& cell, const KeyPass& found,
                                      const fs::path& folder) const;
  [[nodiscard]] Tests& tests_of(std::size_t cell);
  [[nodiscard]] std::optional<cutoff::CellInputs> inputs_of(const std::vector<std::size_t>& shards);
  [[nodiscard]] const cutoff::JobChoice* choice_of(std::size_t cell,
                                                   const std::optional<std::string>& devices);
  [[nodiscard]] fs::path new_folder();

  const Project& m_project;
  const plan::Plan& m_plan;
  PassFinder m_find_pass;
  SnapshotSource m_snapshot;
  history::TestLedgers m_ledgers;
  std::recursive_mutex m_mutex;  ///< For the rest.
  std::optional<TemporaryFolder> m_downloads;
  std::size_t m_folders = 0;
  std::map<std::size_t, results::ResultFolder> m_need_passes;
  std::map<std::size_t, std::optional<KeyPass>> m_key_passes;
  // These two go by the job's first shard.
  std::map<std::size_t, results::TestLedger> m_read_ledgers;
  std::map<std::size_t, Tests> m_tests;
};

}  // namespace ci_driver::app
