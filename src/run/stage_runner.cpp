#include "stage_runner.hpp"

#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/results/test_id.hpp"
#include "fan_out.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;

/// A pass after a retry must show in the counts, even if no report says what had failed.
void count_retry_as_flaky(const std::string& name, StageResult& stage) {
  if (stage.status == Status::passed && stage.attempts > 1 &&
      std::ranges::count(stage.cases, results::Outcome::flaky, &results::TestCase::outcome) == 0) {
    stage.cases.push_back(as_test_case(name, stage));
  }
}

}  // namespace

StageRunner::StageRunner(const Run& run, const CellRef& cell, const CellPaths& paths,
                         CellEnvironment& environment, const Secrets& secrets, Launcher& launcher,
                         RunObserver& observer, results::Result& result)
    : m_run(run),
      m_cell(cell),
      m_paths(paths),
      m_environment(environment),
      m_secrets(secrets),
      m_observer(observer),
      m_result(result),
      m_selection(run.selection_of(cell.index)),
      m_context(context_of(run, cell.definition, paths)),
      m_executor(run.matrix, cell, paths, environment, secrets, launcher, observer) {}

void StageRunner::run_all() {
  for (const matrix::Step& step : steps_of(m_run.matrix, m_cell.definition)) {
    run_or_skip(step);
  }
  const auto is_skipped = [](const StageResult& stage) { return stage.status == Status::skipped; };
  if (std::ranges::all_of(m_result.stages, is_skipped)) {
    worsen(m_result, Status::failed, "no stage ran");
  }
}

void StageRunner::run_or_skip(const matrix::Step& step) {
  const Strings names = step.names(m_context);
  const std::string name = join(names, " / ");
  if (const auto why = why_left_out(step, names)) {
    m_result.stages.push_back({name, Status::skipped, *why});
    return;
  }
  if (const auto why = m_executor.why_stopped()) {
    // The job's time can run out between two stages, and that is no pass.
    worsen(m_result, Status::failed, *why);
    m_result.stages.push_back({name, Status::skipped, *why});
    return;
  }
  StageResult stage =
      run_as_stage(m_cell, name, m_secrets, m_observer, [&] { return run_commands(step, name); });
  restore_folders();
  add_to_result(std::move(stage), step.limits());
}

std::optional<std::string> StageRunner::why_left_out(const matrix::Step& step,
                                                     const Strings& names) const {
  if (!m_selection.includes_step(names)) {
    return "not named by --stage";
  }
  if (step.applies(m_context)) {
    return std::nullopt;
  }
  if (m_context.failed && step.applies({m_context.names, false})) {
    return "an earlier stage failed";
  }
  return "its 'if' is false: " + step.conditions();
}

StageResult StageRunner::run_commands(const matrix::Step& step, const std::string& name) {
  StageResult stage;
  try {
    const std::vector<Task> tasks =
        resolve_tasks(with_plain_commit_files(step, m_context, m_paths), m_context, m_paths,
                      file_stem(m_result.stages.size() + 1, name));
    stage = step.fans_out()
                ? fan_out(tasks, m_executor, m_paths.workspace, m_run.settings.each_jobs)
                : m_executor.run(tasks.front());
    count_retry_as_flaky(name, stage);
    results::name_apart(stage.cases);
    for (const Task& task : tasks) {
      const StageFiles files(m_paths, task.name);
      for (auto& [output, value] : files.pass_on(m_environment, m_run.settings.env, m_secrets)) {
        m_result.outputs[output] = std::move(value);
      }
    }
  } catch (const UserError& error) {
    worsen(stage, Status::failed, error.what());
  } catch (const std::exception& error) {
    worsen(stage, Status::fault, error.what());
  }
  return stage;
}

/// A stage that runs `git clean` removes the driver's folders.
void StageRunner::restore_folders() const {
  prepare_state_folder(m_paths.workspace);
  fs::create_directories(m_paths.scratch);
  fs::create_directories(m_paths.result);
}

void StageRunner::add_to_result(StageResult stage, const matrix::Limits& limits) {
  // A stage's `allow-failure` does not cover the job's own timeout.
  stage.allow_failure = limits.allow_failure.value_or(false) && !m_executor.why_stopped();
  if (stage.status != Status::passed) {
    m_observer.stage_failed(m_cell, stage);
  }
  if (stage.status > (stage.allow_failure ? Status::failed : Status::passed)) {
    m_context.failed = true;
    worsen(m_result, stage.status, fmt::format("stage '{}': {}", stage.name, stage.reason));
  }
  m_result.tests.add(stage.cases);
  m_result.stages.push_back(std::move(stage));
}

StageResult run_as_stage(const CellRef& cell, const std::string& name, const Secrets& secrets,
                         RunObserver& observer, const std::function<StageResult()>& work) {
  observer.stage_started(cell, name);
  const double started = seconds_since_1970();
  StageResult stage = work();
  stage.name = name;
  stage.started = started;
  stage.reason = secrets.mask(stage.reason);
  observer.stage_ended(cell, stage);
  return stage;
}

}  // namespace ci_driver::run
