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
  /// Hides a cell's passes while tests that have passed run again. Only `add` ends that, so a run
  /// that is killed loses no failure.
  struct Marker {
    std::string id;
    bool replaced_another;
  };

  /// `project` keeps apart the cells of projects that share a store.
  TestLedgers(RecordStores stores, std::string project, Duration max_age)
      : m_stores(std::move(stores)), m_project(std::move(project)), m_max_age(max_age) {}

  /// The ledgers of these cells in every trusted scope, merged. If one cannot be read, it has no
  /// pass, since that one may hold a failure.
  [[nodiscard]] results::TestLedger read(const Strings& cells, double now) const;

  /// Throws an InfraError if the store cannot be written.
  [[nodiscard]] Marker hide(const std::string& cell) const;

  /// Adds `news` to the cell's ledger. If no store takes that, it is left in `folder` for the
  /// workflow to upload.
  [[nodiscard]] AttemptGuard::Upload add(const std::string& cell, results::TestLedger news,
                                         const std::optional<Marker>& marker,
                                         const fs::path& folder, double now) const;

private:
  [[nodiscard]] std::string key_of(const std::string& cell) const;
  [[nodiscard]] results::TestLedger read_one(const std::string& cell,
                                             const std::optional<Marker>& own, double now) const;

  RecordStores m_stores;
  std::string m_project;
  Duration m_max_age;
};

}  // namespace ci_driver::history
