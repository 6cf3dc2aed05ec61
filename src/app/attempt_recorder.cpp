#include "attempt_recorder.hpp"

#include <functional>
#include <optional>
#include <utility>

#include "ci_driver/app/history.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/history/gc.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::app {
namespace {

// A remote that stalls must not make the job time out, or hold up its cancellation.
constexpr Duration k_history_time = std::chrono::seconds(30);
constexpr Duration k_history_time_if_cancelled = std::chrono::seconds(2);

void try_for_history(std::string_view failure, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    log::warning("{}: {}", failure, error.what());
  } catch (const Interrupted& interrupted) {
    log::debug("{}: {}", failure, interrupted.what());
  }
}

std::string why_not_reusable(const results::Result& result, const history::ReuseEffect& effect) {
  const bool is_flaky = result.status == results::Status::passed && !result.partial &&
                        effect.kind == history::ReuseEffect::Kind::failure;
  return is_flaky ? "a stage or a test failed on the way" : effect.why_not_reusable.value_or("");
}

std::optional<StringMap> inherited_by(const Project& project) {
  return project.context().inherits_user_variables ? std::optional(project.past.passes.inherited())
                                                   : std::nullopt;
}

/// Nothing is ever compared with a cell that ran in part, so its fingerprint is not listed.
facts::AttemptFingerprints read_fingerprints(const Project& project, const run::Run& run,
                                             WorkTreeWatcher& work_tree) {
  std::vector<std::size_t> whole = run.schedule.cells;
  std::erase_if(whole, [&](std::size_t cell) { return run.choice_of(cell) != nullptr; });
  if (whole.empty()) {
    return {};
  }
  return {run.matrix,           run.plan, whole, work_tree.start(), project.environment.home,
          inherited_by(project)};
}

}  // namespace

AttemptRecorder::AttemptRecorder(const Project& project, const run::Run& run, ReuseJudge& judge,
                                 WorkTreeWatcher& work_tree, InputLearner& learner)
    : m_project(project),
      m_plan(run.plan),
      m_judge(judge),
      m_learner(learner),
      m_sources(history_sources(project)),
      m_fingerprints(read_fingerprints(project, run, work_tree)) {}

history::Attempt AttemptRecorder::attempt_of(const results::Result& result) const {
  const RunContext& context = m_project.context();
  history::Attempt attempt = history::attempt_of(result);
  attempt.commit = m_plan.commit;
  attempt.run = context.run_id;
  attempt.run_attempt = context.attempt;
  attempt.tier = m_plan.tier;
  attempt.scope = m_sources.scopes().own;
  attempt.runner = context.runner;
  if (const CellId id = result.cell_id(); id.shard()) {
    const plan::PlannedCell* first =
        m_plan.find(CellId(id.job(), id.platform(), id.axes(), 1).text());
    attempt.job_fingerprint = first ? first->fingerprint.value_or("") : "";
  }
  return attempt;
}

void AttemptRecorder::cell_started(const run::CellRef& cell) {
  results::Result so_far{};
  so_far.cell = cell.planned.id;
  so_far.fingerprint = cell.planned.fingerprint;
  so_far.started = seconds_since_1970();
  try {
    auto running = std::make_unique<history::RunningAttempt>(m_sources, attempt_of(so_far));
    const std::scoped_lock lock(m_mutex);
    m_running[cell.index] = std::move(running);
  } catch (const InfraError& error) {
    log::debug("{}", error.what());  // The same error is a warning when the cell ends.
  }
}

void AttemptRecorder::cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) {
  {
    // From here on, a kill must not add a second record of this attempt.
    const std::scoped_lock lock(m_mutex);
    m_running.erase(cell.index);
  }
  const bool is_cancelled = process::caught_signal() != 0;
  const Deadline deadline(is_cancelled ? k_history_time_if_cancelled : k_history_time,
                          "it takes too long",
                          is_cancelled ? Deadline::Signals::ignored : Deadline::Signals::heeded);
  try_for_history(fmt::format("the attempt of {} is not in the history", cell.planned.id),
                  [&] { append(cell, finished); });
}

facts::AttemptFingerprints::Listed AttemptRecorder::fingerprint_of(
    const run::CellRef& cell, const results::Result& result) const {
  const std::shared_ptr<LearntPlan> later =
      result.partial ? nullptr : m_learner.learnt_plan_of(cell);
  if (!later) {
    return m_fingerprints.of(result);
  }
  return facts::AttemptFingerprints(later->matrix(), later->plan(), {cell.index}, later->snapshot(),
                                    m_project.environment.home, inherited_by(m_project))
      .of(result);
}

void AttemptRecorder::append(const run::CellRef& cell,
                             const results::ResultFolder& finished) const {
  const results::Result& result = finished.result;
  auto [fingerprint, blobs] = fingerprint_of(cell, result);
  history::Attempt attempt = attempt_of(result);
  attempt.fingerprint = std::move(fingerprint);
  const history::ReuseEffect effect = m_judge.effect_of(cell, result);
  attempt.is_pass = effect.kind == history::ReuseEffect::Kind::pass;
  attempt.why_not_reusable = why_not_reusable(result, effect);
  // In a workflow, the result's folder is uploaded, and the gate collects the records in it.
  const bool is_uploaded = m_project.context().is_workflow_step;
  history::append(m_sources, attempt, result, std::move(blobs),
                  is_uploaded ? std::optional(finished.folder) : std::nullopt);
}

void AttemptRecorder::tidy_up() const {
  const Deadline deadline(k_history_time, "it takes too long");
  try_for_history("the history was not tidied", [&] {
    record_killed_attempts(m_sources);
    collect_here_if_due(m_sources);
  });
}

}  // namespace ci_driver::app
