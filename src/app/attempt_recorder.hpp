#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "ci_driver/app/project.hpp"
#include "ci_driver/app/reuse_judge.hpp"
#include "ci_driver/facts/attempt_fingerprints.hpp"
#include "ci_driver/history/attempt_log.hpp"
#include "ci_driver/run/observer.hpp"
#include "ci_driver/run/runner.hpp"
#include "input_learner.hpp"
#include "work_tree_watcher.hpp"

namespace ci_driver::app {

/// Adds each cell's attempt to the history as the cell ends. No verdict rests on the history, so an
/// error in recording is only a warning.
class AttemptRecorder final : public run::RunObserver {
public:
  /// Reads the cells' files, so it must be made before the first cell starts.
  AttemptRecorder(const Project& project, const run::Run& run, ReuseJudge& judge,
                  WorkTreeWatcher& work_tree, InputLearner& learner);

  void cell_started(const run::CellRef& cell) override;
  void cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) override;

  /// Records the attempts of killed runs, and removes old records if that is due.
  void tidy_up() const;

private:
  [[nodiscard]] history::Attempt attempt_of(const results::Result& result) const;
  [[nodiscard]] facts::AttemptFingerprints::Listed fingerprint_of(
      const run::CellRef& cell, const results::Result& result) const;
  void append(const run::CellRef& cell, const results::ResultFolder& finished) const;

  const Project& m_project;
  const plan::Plan& m_plan;
  ReuseJudge& m_judge;
  InputLearner& m_learner;
  history::Sources m_sources;
  facts::AttemptFingerprints m_fingerprints;
  std::mutex m_mutex;
  std::map<std::size_t, std::unique_ptr<history::RunningAttempt>> m_running;  ///< By cell.
};

}  // namespace ci_driver::app
