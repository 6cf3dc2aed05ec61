#pragma once

#include <map>
#include <mutex>

#include "ci_driver/history/passes.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::run {

/// Keeps what one run of a cell means for later plans: a clean pass may be reused, and a failure or
/// a flaky pass voids the earlier ones. So does a run that never gets to `finish`.
class Recording {
public:
  /// Before the cell's stages start. Throws an InfraError.
  Recording(const Run& run, std::size_t index);

  /// Where no store can keep the record, gives the name for the artifact that must, after the
  /// workflow's id.
  [[nodiscard]] std::optional<std::string> finish(const results::ResultFolder& stored) const;

private:
  [[nodiscard]] std::optional<std::string> why_unfit_for_reuse(double started) const;
  [[nodiscard]] bool keep_pass(const results::ResultFolder& stored) const;

  const Run& m_run;
  const matrix::Cell& m_cell;
  const plan::PlannedCell& m_planned;
  std::optional<history::AttemptGuard> m_attempt;  ///< Nothing for a cell that is never reused.
};

/// Records each cell of a run as it ends.
class Recorder final : public RunObserver {
public:
  explicit Recorder(const Run& run) : m_run(run) {}

  void cell_started(const CellRef& cell) override;
  void cell_ended(const CellRef& cell, const results::ResultFolder& finished) override;

  /// For a record that no store took: the name of the artifact that must stand for it, after the
  /// workflow's id. Ask once the run has ended.
  [[nodiscard]] const std::string& record_artifact() const { return m_artifact; }

private:
  const Run& m_run;
  std::mutex m_mutex;
  std::map<std::size_t, Recording> m_running;
  std::string m_artifact;
};

/// Takes earlier passes from the records that a Recorder kept.
class RecordedPasses final : public EarlierPasses {
public:
  explicit RecordedPasses(const Run& run) : m_run(run) {}

  [[nodiscard]] std::optional<results::Result> take_pass(const CellRef& cell,
                                                         const fs::path& folder) const override;
  [[nodiscard]] bool fetch_outputs(const CellRef& need, const fs::path& folder) const override;

private:
  const Run& m_run;
};

}  // namespace ci_driver::run
