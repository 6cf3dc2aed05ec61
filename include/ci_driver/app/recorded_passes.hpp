#pragma once

#include <map>
#include <mutex>

#include "ci_driver/app/early_cutoff.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// Gives a run the passes that earlier runs recorded, of cells and of tests.
class RecordedPasses final : public run::EarlierPasses {
public:
  using Shares = std::map<std::size_t, cutoff::StageShare>;  ///< By the step's position.

  /// With `is_plan_saved`, a cell that a selector names reuses tests as its plan allows.
  RecordedPasses(const Project& project, const run::Run& run, KeyedJobs::SnapshotSource snapshot,
                 bool is_plan_saved);

  [[nodiscard]] std::optional<results::Result> take_pass(const run::CellRef& cell,
                                                         const fs::path& folder) override;
  [[nodiscard]] bool fetch_outputs(const run::CellRef& need, const fs::path& folder) const override;
  [[nodiscard]] run::Hindsight look_back(const run::CellRef& cell) override;
  [[nodiscard]] const cutoff::StageShare* share_of(const run::CellRef& cell, std::size_t step,
                                                   const results::Result& so_far) override;

  [[nodiscard]] EarlyCutoff& cutoff() { return m_cutoff; }
  /// Whether the cell leaves out the tests that have passed.
  [[nodiscard]] bool reuses_tests(const run::CellRef& cell) const;
  /// Hands over what `share_of` has given for the cell.
  [[nodiscard]] Shares take_shares(const run::CellRef& cell);

private:
  [[nodiscard]] std::optional<results::ResultFolder> find_pass(std::size_t need) const;
  [[nodiscard]] bool decides_for_job(const run::CellRef& cell) const;
  [[nodiscard]] bool measures_misses(const run::CellRef& cell) const;
  [[nodiscard]] std::string devices_here(std::size_t cell) const;
  [[nodiscard]] std::optional<cutoff::ShardDeal> deal_of(const run::CellRef& cell);
  [[nodiscard]] std::optional<results::Manifest> earlier_outputs(const run::CellRef& cell,
                                                                 const std::string& key) const;

  const run::Run& m_run;
  const history::Passes& m_passes;
  bool m_is_plan_saved;
  EarlyCutoff m_cutoff;
  std::mutex m_mutex;                      ///< For the shares.
  std::map<std::size_t, Shares> m_shares;  ///< By cell.
};

}  // namespace ci_driver::app
