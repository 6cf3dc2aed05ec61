#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "ci_driver/app/recorded_passes.hpp"
#include "ci_driver/app/reuse_judge.hpp"
#include "input_learner.hpp"

namespace ci_driver::app {

/// Adds to the ledger of each cell that has `reuse-tests`, as the cell ends.
class TestRecorder final : public run::RunObserver {
public:
  TestRecorder(const run::Run& run, RecordedPasses& passes, InputLearner& learner)
      : m_run(run), m_passes(passes), m_learner(learner) {}

  /// Hides the passes of a cell that is to run them again. Throws an InfraError if it cannot.
  void cell_started(const run::CellRef& cell) override;
  void cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) override;

  /// As `PassRecorder::record_artifact`.
  [[nodiscard]] const std::string& record_artifact() const { return m_artifact; }

private:
  [[nodiscard]] results::TestLedger news_of(const run::CellRef& cell, const results::Result& result,
                                            cutoff::Occasion occasion);

  const run::Run& m_run;
  RecordedPasses& m_passes;
  InputLearner& m_learner;
  std::mutex m_mutex;  ///< For the rest.
  /// By the running cell's index.
  std::map<std::size_t, std::optional<history::TestLedgers::Marker>> m_started;
  std::string m_artifact;
};

}  // namespace ci_driver::app
