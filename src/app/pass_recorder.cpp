#include "ci_driver/app/pass_recorder.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/results/savings.hpp"
#include "grace.hpp"

namespace ci_driver::app {
namespace {

using Kind = history::ReuseEffect::Kind;

}  // namespace

void PassRecorder::cell_started(const run::CellRef& cell) {
  if (!cell.planned.is_recordable || !cell.planned.fingerprint ||
      may_be_on_wrong_machine(m_run.settings, cell.definition)) {
    return;
  }
  Attempt attempt =
      begin_attempts(*cell.planned.fingerprint, m_needs.key_of(cell.index).value_or(""));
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
  const history::ReuseEffect effect = m_judge.effect_of(cell, finished.result);
  if (effect.why_not_reusable) {
    log::info("the pass of {} will not be reused, as {}", cell.planned.id,
              *effect.why_not_reusable);
  }
  const Grace grace;
  // A pass with reused tests would outlive their own passes, and their later failures.
  const bool is_carried = effect.kind == Kind::pass && has_carried_work(finished.result);
  const Kind kind = is_carried ? Kind::none : effect.kind;
  const bool has_new_keys = finished.result.later_fingerprint() != cell.planned.fingerprint;
  // The planned keys do not cover all that it opened, so they take its failure but not its pass.
  end_attempts(attempt.mapped(), cell, finished,
               has_new_keys && kind == Kind::pass ? Kind::none : kind);
  if (has_new_keys && kind != Kind::none) {
    record_under_new_keys(cell, finished, kind);
  }
}

void PassRecorder::record_under_new_keys(const run::CellRef& cell,
                                         const results::ResultFolder& finished, Kind kind) {
  const results::Result& result = finished.result;
  const std::string fingerprint = result.later_fingerprint().value();
  try {
    // An attempt answers the failures from before it begins, and this one begins late.
    if (kind == Kind::failure || !m_passes.has_failed_since(fingerprint, result.started)) {
      end_attempts(begin_attempts(fingerprint, result.key), cell, finished, kind);
    }
  } catch (const std::exception& error) {
    log::warning("the result of {} was not recorded: {}", result.cell, error.what());
  }
}

PassRecorder::Attempt PassRecorder::begin_attempts(const std::string& fingerprint,
                                                   const std::string& key) const {
  const fs::path scratch = m_run.settings.workspace / k_state_folder / "work";
  Attempt attempt{m_passes.begin(fingerprint, scratch)};
  if (!key.empty()) {
    attempt.by_key = m_passes.begin(key, scratch);
  }
  return attempt;
}

void PassRecorder::end_attempts(const Attempt& attempt, const run::CellRef& cell,
                                const results::ResultFolder& finished, Kind kind) {
  const auto& [by_fingerprint, by_key] = attempt;
  const auto artifact = end_attempt(by_fingerprint, cell, finished, kind);
  const bool has_lost_key = kind == Kind::pass && finished.result.key.empty();
  const auto key_artifact =
      by_key ? end_attempt(*by_key, cell, finished, has_lost_key ? Kind::none : kind)
             : std::nullopt;
  const std::scoped_lock lock(m_mutex);
  m_artifact = artifact.value_or(m_artifact);
  m_key_artifact = key_artifact.value_or(m_key_artifact);
}

history::AttemptGuard::Upload PassRecorder::end_attempt(const history::AttemptGuard& attempt,
                                                        const run::CellRef& cell,
                                                        const results::ResultFolder& finished,
                                                        Kind effect) const {
  if (effect == Kind::failure) {
    return attempt.fail(finished);
  }
  if (effect == Kind::none) {
    attempt.withdraw();
    return std::nullopt;
  }
  if (m_run.settings.context().runs_setup_and_after && !cell.definition.job->after().empty()) {
    return attempt.leave_pass_to_workflow(finished.result);
  }
  std::optional<std::string> outputs_file;
  if (cell.definition.has_outputs()) {
    outputs_file = matrix::k_outputs_file;
  }
  return attempt.pass(finished, outputs_file);
}

}  // namespace ci_driver::app
