#include "ci_driver/app/pass_recorder.hpp"

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::app {

void PassRecorder::cell_started(const run::CellRef& cell) {
  if (!cell.planned.is_recordable || !cell.planned.fingerprint ||
      may_be_on_wrong_machine(m_run.settings, cell.definition)) {
    return;
  }
  history::AttemptGuard attempt =
      m_passes.begin(*cell.planned.fingerprint, m_run.settings.workspace / k_state_folder / "work");
  const std::scoped_lock lock(m_mutex);
  m_attempts.emplace(cell.index, std::move(attempt));
}

void PassRecorder::cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) {
  std::unique_lock lock(m_mutex);
  const auto attempt = m_attempts.extract(cell.index);
  lock.unlock();
  if (!attempt) {
    return;
  }
  if (auto artifact = end_attempt(attempt.mapped(), cell, finished)) {
    lock.lock();
    m_artifact = std::move(*artifact);
  }
}

history::AttemptGuard::Upload PassRecorder::end_attempt(
    const history::AttemptGuard& attempt, const run::CellRef& cell,
    const results::ResultFolder& finished) const {
  using Kind = history::ReuseEffect::Kind;
  const history::ReuseEffect effect = m_judge.effect_of(cell, finished.result);
  if (effect.why_not_reusable) {
    log::info("the pass of {} will not be reused, as {}", cell.planned.id,
              *effect.why_not_reusable);
  }
  // A cancelled run still gets a few seconds to record what it found.
  std::optional<Deadline> grace;
  if (process::caught_signal() != 0) {
    grace.emplace(std::chrono::seconds(4), "the run was cancelled", Deadline::Signals::ignored);
  }
  if (effect.kind == Kind::failure) {
    return attempt.fail(finished);
  }
  if (effect.kind == Kind::none) {
    attempt.withdraw();
    return std::nullopt;
  }
  if (m_run.settings.context().runs_setup_and_after && !cell.definition.job->after().empty()) {
    return attempt.leave_pass_to_workflow();
  }
  std::optional<std::string> outputs_file;
  if (!cell.definition.outputs.empty()) {
    outputs_file = matrix::k_outputs_file;
  }
  return attempt.pass(finished, outputs_file);
}

}  // namespace ci_driver::app
