#include "test_recorder.hpp"

#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/cutoff/recording.hpp"
#include "grace.hpp"

namespace ci_driver::app {
namespace {

std::map<std::size_t, cutoff::StageRun> runs_of(RecordedPasses::Shares shares,
                                                const results::Result& result) {
  std::map<std::size_t, cutoff::StageRun> runs;
  for (auto& [step, share] : shares) {
    const bool has_started = !share.is_settled || share.narrowing == cutoff::Narrowing::items;
    if (has_started && step < result.stages.size()) {
      const auto traces = try_read_file(result.stages[step].traces_file);
      runs[step] = {std::move(share), cutoff::parse_traces(traces.value_or(""))};
    }
  }
  return runs;
}

}  // namespace

void TestRecorder::cell_started(const run::CellRef& cell) {
  if (!cell.definition.reuses_tests || !cell.planned.is_recordable ||
      may_be_on_wrong_machine(m_run.settings, cell.definition)) {
    return;
  }
  KeyedJobs& jobs = m_passes.cutoff().keyed_jobs();
  std::optional<history::TestLedgers::Marker> marker;
  // In Actions, a marker would hide the default branch's passes for as long as it is busy.
  if (!m_passes.reuses_tests(cell) && !m_run.settings.context().is_workflow_step) {
    jobs.ledger_of(cell.index);  // Before it is hidden.
    marker = jobs.ledgers().hide(cell.planned.id);
  }
  const std::scoped_lock lock(m_mutex);
  m_started[cell.index] = std::move(marker);
}

results::TestLedger TestRecorder::news_of(const run::CellRef& cell, const results::Result& result,
                                          cutoff::Occasion occasion) {
  const matrix::EvalContext eval_context = m_run.plan.eval_context();
  const Strings ids = cutoff::step_ids(m_run.matrix, cell.definition, eval_context);
  const expr::Context context = full_context(m_run.matrix, cell.definition, eval_context);
  std::vector<bool> is_keyed;
  for (const matrix::Step& step : steps_of(m_run.matrix, cell.definition)) {
    is_keyed.push_back(step.test_reuse(context).has_value());
  }
  KeyedJobs& jobs = m_passes.cutoff().keyed_jobs();
  const results::TestLedger& known = jobs.ledger_of(cell.index);
  cutoff::EndedCell ended{result, ids, is_keyed, cell.definition.shard, known, std::move(occasion)};
  ended.occasion.devices = cutoff::describe_devices(result.devices);
  results::TestLedger news = failures_of(ended);

  RecordedPasses::Shares shares = m_passes.take_shares(cell);
  if (!shares.empty() && !result.partial && !why_inputs_are_in_doubt(m_run, cell, result)) {
    const auto runs = runs_of(std::move(shares), result);
    const std::shared_ptr<LearntPlan> later = m_learner.learnt_plan_of(cell);
    (later ? later->keyed_jobs() : jobs).with_job(cell.index, [&](cutoff::KeyedJob* job) {
      if (job) {
        add_passes(ended, *job, runs, news);
      }
    });
  }
  // This upload replaces an earlier attempt's, whose failures no search has shown.
  if (m_run.settings.context().is_workflow_step && result.attempt > 1 &&
      !m_passes.reuses_tests(cell)) {
    news.void_until = result.started;
  }
  return news;
}

void TestRecorder::cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) {
  std::unique_lock lock(m_mutex);
  const auto started = m_started.extract(cell.index);
  lock.unlock();
  if (!started) {
    return;
  }
  const Grace grace;
  try {
    KeyedJobs& jobs = m_passes.cutoff().keyed_jobs();
    const cutoff::Occasion occasion = jobs.occasion();
    const auto artifact =
        jobs.ledgers().add(jobs.ledger_owner(cell.index), news_of(cell, finished.result, occasion),
                           started.mapped(), finished.folder, occasion.now);
    lock.lock();
    m_artifact = artifact.value_or(m_artifact);
  } catch (const std::exception& error) {
    log::warning("the tests of {} were not recorded: {}", cell.planned.id, printable(error.what()));
  }
}

}  // namespace ci_driver::app
