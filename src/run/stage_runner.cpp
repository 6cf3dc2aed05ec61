#include "stage_runner.hpp"

#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/results/test_id.hpp"
#include "fan_out.hpp"
#include "keyed_tasks.hpp"
#include "narrowing.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;
using Runs = StepCourse::Runs;

/// A pass after a retry must show in the counts, even if no report says what had failed.
void count_retry_as_flaky(const std::string& name, StageResult& stage) {
  if (stage.status == Status::passed && stage.attempts > 1 &&
      std::ranges::count(stage.cases, results::Outcome::flaky, &results::TestCase::outcome) == 0) {
    stage.cases.push_back(as_test_case(name, stage));
  }
}

}  // namespace

StageRunner::StageRunner(const Run& run, const CellRef& cell, const CellPaths& paths,
                         CellEnvironment& environment, CellState& state, const Secrets& secrets,
                         Launcher& launcher, RunObserver& observer, EarlierPasses& earlier_passes,
                         results::Result& result)
    : m_run(run),
      m_cell(cell),
      m_paths(paths),
      m_environment(environment),
      m_state(state),
      m_secrets(secrets),
      m_observer(observer),
      m_earlier_passes(earlier_passes),
      m_result(result),
      m_choice(run.choice_of(cell.index)),
      m_context(environment.context()),
      m_outcomes(m_context),
      m_executor(run.matrix, cell, paths, environment, secrets, launcher, observer) {}

void StageRunner::run_all() {
  for (const matrix::Step& step : steps_of(m_run.matrix, m_cell.definition)) {
    run_or_skip(step);
  }
  const auto is_skipped = [](const StageResult& stage) { return stage.status == Status::skipped; };
  refuse_secret_values();
  if (m_choice || !std::ranges::all_of(m_result.stages, is_skipped)) {
    return;
  }
  if (m_result.status == Status::passed && m_cell.definition.may_end_as_skipped) {
    m_result.status = Status::skipped;
    m_result.reason = k_nothing_applies;
  } else {
    worsen(m_result, Status::failed, "no stage ran");
  }
}

/// A result holds no secret, so a dependant would get the mask in place of the value.
void StageRunner::refuse_secret_values() {
  const std::set<std::string>& read = m_cell.definition.read_values;
  for (const auto& [name, value] : m_values) {
    if ((read.contains("*") || read.contains(lower_ascii(name))) &&
        m_secrets.mask_shortened(value) != value) {
      worsen(m_result, Status::failed,
             m_secrets.mask(fmt::format("its output '{}' has a secret in it, so no other job can "
                                        "read it; list the secret in that job's 'secrets'",
                                        name)));
    }
  }
}

/// A stage that is replayed from the checkpoint ends as it did when it ran.
void StageRunner::skip(const matrix::Step& step, const std::string& name,
                       const std::string& reason) {
  const StageRecord* record =
      m_state.course_of(position()).is_replayed ? m_state.checkpoint().find(position()) : nullptr;
  const auto ending =
      record && record->has_failed ? matrix::Ending::failure : matrix::Ending::success;
  m_outcomes.add(step, record ? matrix::Ended{ending, record->exports.outputs} : matrix::Ended(),
                 record && record->is_done);
  m_result.stages.push_back({name, Status::skipped, reason});
}

void StageRunner::run_or_skip(const matrix::Step& step) {
  const std::string name = join(step.names(m_context), " / ");
  if (m_state.course_of(position()).is_replayed) {
    if (const StageRecord* record = m_state.checkpoint().find(position())) {
      apply(record->exports);
    }
  }
  if (const auto why = why_left_out(step)) {
    skip(step, name, *why);
    return;
  }
  if (const auto why = m_executor.why_stopped()) {
    // The job's time can run out between two stages, and that is no pass.
    worsen(m_result, Status::failed, *why);
    skip(step, name, *why);
    return;
  }
  Exports exports;
  m_state.stage_starts(step, position());
  StageResult stage = run_as_stage(m_cell, name, m_secrets, m_observer,
                                   [&] { return run_commands(step, name, exports); });
  restore_folders();
  // A stage's `allow-failure` does not cover the job's own timeout.
  stage.allow_failure = step.limits().allow_failure.value_or(false) && !m_executor.why_stopped();
  apply(exports);
  m_outcomes.add(step, {ending_of(stage.status), exports.outputs}, stage.allow_failure);
  m_state.stage_ended(position(), stage, std::move(exports));
  add_to_result(std::move(stage));
}

std::optional<std::string> StageRunner::why_left_out(const matrix::Step& step) const {
  if (const StepCourse& course = m_state.course_of(position()); course.runs == Runs::no) {
    return course.is_replayed ? "it ran in an earlier run"
                              : "not chosen by " + m_run.settings.selection.option();
  }
  if (step.applies(m_context)) {
    return std::nullopt;
  }
  if (m_context.failed && step.applies(m_context.with_failed(false))) {
    return m_result.status == Status::cancelled ? "the run was cancelled"
                                                : "an earlier stage failed";
  }
  return "its 'if' is false: " + step.conditions();
}

StageResult StageRunner::run_commands(const matrix::Step& step, const std::string& name,
                                      Exports& exports) {
  const bool is_narrowed = m_state.course_of(position()).runs == Runs::chosen_tests;
  StageResult stage;
  try {
    std::vector<Task> tasks = resolve_tasks(with_plain_commit_files(step, m_context, m_paths),
                                            m_context, m_paths, free_stem(name));
    if (is_narrowed) {
      tasks = narrow(std::move(tasks), m_choice->stages.at(position()), m_choice->deals_patterns);
    }
    const StageTerms terms = terms_of(step, name);
    for (Task& task : tasks) {
      task.terms = &terms;
    }
    const cutoff::StageShare* share = m_earlier_passes.share_of(m_cell, position(), m_result);
    stage = share ? run_share(step, tasks, *share) : run_tasks(step, tasks);
    count_retry_as_flaky(name, stage);
    results::name_apart(stage.cases);
    for (const Task& task : tasks) {
      exports.add(StageFiles(m_paths, task.name).take_exports(m_run.settings.env, m_secrets));
    }
  } catch (const UserError& error) {
    worsen(stage, Status::failed, error.what());
  } catch (const std::exception& error) {
    worsen(stage, Status::fault, error.what());
  }
  stage.is_narrowed = is_narrowed;
  return stage;
}

StageTerms StageRunner::terms_of(const matrix::Step& step, const std::string& name) const {
  Strings names = names_of(m_result.stages);
  names.push_back(name);
  std::string id = results::stage_ids(names).back();
  const auto durations = m_result.durations.find(id);
  Strings quarantined;
  if (!m_cell.definition.job->is_cache()) {  // A stored build would outlive its excuse.
    quarantined = quarantined_tests(m_run.matrix.quarantine, m_cell.definition.platform(),
                                    seconds_since_1970());
  }
  return {.quarantined = std::move(quarantined),
          .is_built_in = step.is_built_in(),
          .durations = durations == m_result.durations.end() ? nullptr : &durations->second,
          .levels = m_run.plan.expectations.levels_of(m_result.cell),
          .id = std::move(id),
          .devices = m_result.devices};
}

StageResult StageRunner::run_tasks(const matrix::Step& step, const std::vector<Task>& tasks) {
  StageResult stage;
  if (!tasks.empty()) {
    stage = step.fans_out()
                ? fan_out(tasks, m_executor, m_paths.workspace, m_run.settings.each_jobs)
                : m_executor.run(tasks.front());
  }
  const bool has_run_no_item = step.fans_out() && stage.cases.empty();
  if (stage.status == Status::skipped || (stage.status == Status::passed && has_run_no_item)) {
    stage.status = Status::skipped;
    stage.reason = "it has none of the chosen tests";
  }
  return stage;
}

StageResult StageRunner::run_share(const matrix::Step& step, const std::vector<Task>& tasks,
                                   const cutoff::StageShare& share) {
  StageResult stage =
      step.fans_out()
          ? run_keyed_items(tasks, share,
                            [&](const std::vector<Task>& left) { return run_tasks(step, left); })
          : run_keyed_command(tasks.front(), share, m_executor);
  const auto is_listed = [&](const results::TestCase& test) {
    return share.mine.contains(test.own_name()) || share.others.contains(test.own_name());
  };
  if (share.keys && !share.mine.empty() && stage.status == Status::passed && !stage.cases.empty() &&
      std::ranges::none_of(stage.cases, is_listed)) {
    m_observer.notice(
        m_cell, m_secrets.mask(fmt::format(
                    "{} lists none of its tests: it has names such as '{}', and the report '{}'",
                    *share.keys, *share.mine.begin(), stage.cases.front().own_name())));
  }
  for (results::TestCase& test : stage.cases) {
    test.would_be_reused = test.item.empty() && share.would_reuse.contains(test.name);
  }
  return stage;
}

/// The stem of the stage's logs. A rerun leaves the first run's alone, and replaces the last
/// rerun's.
std::string StageRunner::free_stem(const std::string& name) const {
  std::string stem = file_stem(position() + 1, name);
  if (m_choice &&
      (fs::exists(m_paths.result / (stem + ".log")) || fs::exists(m_paths.result / stem))) {
    stem += ".rerun";
    remove_tree(m_paths.result / (stem + ".log"));
    remove_tree(m_paths.result / stem);
  }
  return stem;
}

void StageRunner::apply(const Exports& exports) {
  m_environment.apply(exports);
  for (const auto& [name, value] : exports.outputs) {
    m_result.outputs[m_secrets.mask(name)] = m_secrets.mask(value);
    m_values[name] = value;
  }
}

/// A stage that runs `git clean` removes the driver's folders.
void StageRunner::restore_folders() const {
  prepare_state_folder(m_paths.workspace);
  fs::create_directories(m_paths.scratch);
  fs::create_directories(m_paths.runner_temp);
  fs::create_directories(m_paths.result);
}

void StageRunner::add_to_result(StageResult stage) {
  if (stage.status > Status::passed) {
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
