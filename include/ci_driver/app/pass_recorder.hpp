#pragma once

#include <map>
#include <mutex>
#include <string>

#include "ci_driver/app/need_passes.hpp"
#include "ci_driver/app/reuse_judge.hpp"
#include "ci_driver/history/passes.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// Records each reusable cell's pass or failure as the cell ends, under its fingerprint and under
/// its second key.
class PassRecorder final : public run::RunObserver {
public:
  PassRecorder(const run::Run& run, const history::Passes& passes, ReuseJudge& judge,
               NeedPasses& needs)
      : m_run(run), m_passes(passes), m_judge(judge), m_needs(needs) {}

  /// Hides the cell's earlier pass. Throws an InfraError if it cannot.
  void cell_started(const run::CellRef& cell) override;
  void cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) override;

  /// If no store took a record: the name of the artifact that the workflow must upload instead,
  /// without the workflow's id in front. Ask once the run has ended.
  [[nodiscard]] const std::string& record_artifact() const { return m_artifact; }
  /// The same for the record under the second key.
  [[nodiscard]] const std::string& key_record_artifact() const { return m_key_artifact; }

private:
  struct Attempt {
    history::AttemptGuard by_fingerprint;
    std::optional<history::AttemptGuard> by_key = {};
  };

  [[nodiscard]] Attempt begin_attempts(const std::string& fingerprint,
                                       const std::string& key) const;
  void end_attempts(const Attempt& attempt, const run::CellRef& cell,
                    const results::ResultFolder& finished, history::ReuseEffect::Kind kind);
  void record_under_new_keys(const run::CellRef& cell, const results::ResultFolder& finished,
                             history::ReuseEffect::Kind kind);
  [[nodiscard]] history::AttemptGuard::Upload end_attempt(const history::AttemptGuard& attempt,
                                                          const run::CellRef& cell,
                                                          const results::ResultFolder& finished,
                                                          history::ReuseEffect::Kind effect) const;

  const run::Run& m_run;
  const history::Passes& m_passes;
  ReuseJudge& m_judge;
  NeedPasses& m_needs;
  std::mutex m_mutex;                         ///< For the rest.
  std::map<std::size_t, Attempt> m_attempts;  ///< By the running cell's index.
  std::string m_artifact;
  std::string m_key_artifact;
};

}  // namespace ci_driver::app
