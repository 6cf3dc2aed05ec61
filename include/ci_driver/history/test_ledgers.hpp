#pragma once

#include <optional>
#include <string>

#include "ci_driver/history/attempt_guard.hpp"
#include "ci_driver/history/record_store.hpp"
#include "ci_driver/results/test_ledger.hpp"

namespace ci_driver::history {

/// The ledgers of cells that have `reuse-tests`. Each cell writes one of its own, in its scope.
/// Threads may share this.
class TestLedgers {
public:
  /// The cell that a ledger is of.
  struct Owner {
    std::string cell;
    /// The artifacts without which a workflow run has not started the cell.
    Strings awaited_uploads = {};
  };

  /// Hides a cell's passes while tests that have passed run again. Only `add` ends that, so a run
  /// that is killed loses no failure.
  struct Marker {
    std::string id;
    bool replaced_another;
  };

  /// `project` keeps apart the cells of projects that share a store.
  TestLedgers(RecordStores stores, std::string project, Duration max_age)
      : m_stores(std::move(stores)), m_project(std::move(project)), m_max_age(max_age) {}

  /// The cell's ledgers in every trusted scope, merged. If one cannot be read, it has no
  /// pass, since that one may hold a failure.
  [[nodiscard]] results::TestLedger read(const Owner& owner, double now,
                                         const std::optional<Marker>& own = {}) const;

  /// Throws an InfraError if the store cannot be written.
  [[nodiscard]] Marker hide(const std::string& cell) const;

  /// Adds `news`, which are dated `now`, to the cell's ledger. If no store takes that, it is left
  /// in `folder` for the workflow to upload.
  [[nodiscard]] AttemptGuard::Upload add(const Owner& owner, results::TestLedger news,
                                         const std::optional<Marker>& marker,
                                         const fs::path& folder, double now) const;

private:
  [[nodiscard]] std::string key_of(const std::string& cell) const;
  [[nodiscard]] bool merge_records(const std::string& name, Records records,
                                   results::TestLedger& ledger) const;
  [[nodiscard]] double time_of_last_lost_run(const Owner& owner, const results::TestLedger& ledger,
                                             double since) const;
  void save_failures(const std::string& cell, const results::TestLedger& ledger) const;

  RecordStores m_stores;
  std::string m_project;
  Duration m_max_age;
};

}  // namespace ci_driver::history
