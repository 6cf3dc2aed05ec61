#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "ci_driver/history/reuse_effect.hpp"
#include "ci_driver/run/runner.hpp"

namespace ci_driver::app {

/// Says what each result of a run means for reuse. That takes a look at the work tree, which is
/// slow and may change, so each result is judged once and all observers get the same answer.
/// Threads may share it.
class ReuseJudge {
public:
  explicit ReuseJudge(const run::Run& run) : m_run(run) {}

  /// Returns the result's effect on reuse. Call it as the cell ends. For a cell that is never
  /// reused, `pass` only means that the result is a true pass of the planned inputs.
  [[nodiscard]] history::ReuseEffect effect_of(const run::CellRef& cell,
                                               const results::Result& result);

private:
  const run::Run& m_run;
  std::mutex m_mutex;
  /// By the cell's index and the result's start, since a need may be built twice.
  std::map<std::pair<std::size_t, double>, history::ReuseEffect> m_effects;
};

/// Whether `--no-gpu-check` lets the cell run although it may need another machine.
[[nodiscard]] bool may_be_on_wrong_machine(const run::Settings& settings, const matrix::Cell& cell);

/// Why the cell may have run on other inputs than its fingerprint stands for, if it may have.
[[nodiscard]] std::optional<std::string> why_inputs_are_in_doubt(const run::Run& run,
                                                                 const run::CellRef& cell,
                                                                 const results::Result& result);

}  // namespace ci_driver::app
