#include "executor.hpp"

#include <algorithm>

#include "diagnosis.hpp"
#include "excuses.hpp"
#include "metrics.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;

void add_earlier_tries(const StageResult& earlier, StageResult& last) {
  last.earlier_tries = earlier.earlier_tries;
  last.earlier_tries.push_back(
      {results::Outcome::failed, earlier.seconds_of_last_try(), earlier.reason});
  last.seconds += earlier.seconds;
  last.attempts = earlier.attempts + 1;
  if (last.gpu_error.empty()) {
    last.gpu_error = earlier.gpu_error;
  }
  if (last.status == Status::passed && !last.is_excused_item) {
    last.reason = fmt::format("passed on attempt {}, after: {}", last.attempts, earlier.reason);
  }
}

void judge_by_tests(const CommandTests& tests, const process::Outcome& outcome,
                    StageResult& stage) {
  const auto why = tests.judge();
  if (!why) {
    return;
  }
  // The count of failed tests says more than the exit code that they caused.
  if (stage.status == Status::failed && outcome.end == process::Outcome::End::exited &&
      outcome.code == 1 && tests.has_failures()) {
    stage.reason = *why;
  }
  worsen(stage, Status::failed, *why);
}

}  // namespace

void Executor::notify(const Task& task, const std::string& text) {
  m_observer.notice(m_cell, task.label.empty() ? text : task.label + ": " + text);
}

StageResult Executor::try_all(const Task& task, CommandTests& tests) {
  StageResult stage = try_once(task, tests);
  const std::size_t most = task.limits.retries.value_or(0) + 1;
  while (stage.status != Status::passed && stage.attempts < most && !why_stopped()) {
    const std::string notice =
        fmt::format("{}; attempt {} of {} follows", stage.reason, stage.attempts + 1, most);
    notify(task, notice);
    append_file(m_paths.result / stage.log, "\n--- " + notice + "\n");
    StageResult next = try_once(task, tests);
    add_earlier_tries(stage, next);
    stage = std::move(next);
  }
  return stage;
}

StageResult Executor::run(const Task& task) {
  CommandTests tests = tests_of(task);
  StageResult stage = try_all(task, tests);
  std::move(tests).move_to(stage);
  if (task.chosen && !task.invocation.junit.empty() && stage.status == Status::passed &&
      stage.cases.empty()) {
    stage.status = Status::skipped;
  }
  return stage;
}

StageResult Executor::try_once(const Task& task, CommandTests& tests) {
  const process::Command command = prepare(task);
  const ExpectedFiles reports(m_paths.workspace, task.invocation.dir, task.invocation.junit);
  const ExpectedFiles coverage(m_paths.workspace, task.invocation.dir, task.invocation.coverage);
  const Meter meter(task, m_paths.workspace);
  const std::size_t log_start = size_or_zero(m_paths.result / (task.name + ".log"));

  auto [stage, outcome] = m_launcher.launch(command, task.name, task.label, task.invocation.script);

  const Trace trace{command.dir, m_paths.result / stage.log, log_start, stage.seconds};
  try {
    tests.add_attempt(reports, trace, stage);
    if (stage.status <= Status::failed && has_quarantined_failure(task, outcome, tests)) {
      const EndedTry ended{task, outcome, trace,
                           diagnose(trace, m_paths.workspace, m_cell.definition.uses_gpu())};
      if (const auto why = why_inexcusable(ended, tests)) {
        notify(task, "quarantine does not apply, as " + *why);
      } else {
        excuse_failures(ended, tests, stage);
      }
    }
    judge_by_tests(tests, outcome, stage);
    // The coverage and the metrics of a few tests mean nothing, and may not even be written.
    if (!task.is_narrowed() && !stage.is_excused_item) {
      m_coverage.keep(coverage.written("the coverage file"), command.dir, task.name, stage);
    }
    if (!task.is_narrowed() && stage.status == Status::passed && !stage.is_excused_item) {
      meter.judge(trace, stage);
    }
  } catch (const UserError& error) {
    worsen(stage, Status::failed, error.what());
  }
  if (stage.status == Status::failed || stage.status == Status::fault) {
    explain_failure(trace, stage);
  }
  return std::move(stage);
}

void Executor::excuse_shared(const Task& task, const std::vector<results::TestCase>& items,
                             CommandTests& tests) {
  if (!tests.has_failures_among(task.terms->quarantined)) {
    return;
  }
  const auto is_orderly = [&](const results::TestCase& item) {
    const Trace trace{m_paths.workspace / task.invocation.dir, m_paths.result / item.log, 0,
                      item.seconds};
    return has_ended_in_order(trace,
                              diagnose(trace, m_paths.workspace, m_cell.definition.uses_gpu()));
  };
  if (tests.ended_in_order() && std::ranges::all_of(items, is_orderly)) {
    tests.excuse(task.terms->quarantined, false);
  } else {
    m_observer.notice(
        m_cell, "quarantine does not apply, as something crashed, timed out or stopped early");
  }
}

process::Command Executor::prepare(const Task& task) const {
  const StageFiles files(m_paths, task.name);
  files.create(task.invocation.script);
  process::Command command = m_environment.command_for(task.invocation, files.script());
  files.announce(command.env);
  command.timeout = task.limits.timeout;
  command.idle_timeout = task.limits.idle_timeout;
  if (task.chosen && task.chosen->patterns.empty()) {
    command.env[k_tests_variable] = files.list_tests(task.chosen->names);
  } else if (task.listed) {
    command.env[k_tests_variable] = files.list_tests(*task.listed);
  }
  provide_plugins(task, command.dir, m_paths.work / "bytecode");
  return command;
}

void Executor::explain_failure(const Trace& trace, StageResult& stage) {
  const Diagnosis diagnosis = diagnose(trace, m_paths.workspace, m_cell.definition.uses_gpu());
  for (const results::CompilerError& error : diagnosis.compiler_errors) {
    m_observer.compiler_error(error);
  }
  if (!diagnosis.compiler_errors.empty()) {
    stage.first_error = diagnosis.compiler_errors.front().text();
  }
  stage.last_lines = diagnosis.last_lines;
  if (const auto error = diagnosis.gpu_error) {
    // A stray access is the kernel's bug. A hang may be, but it leaves the machine in doubt.
    stage.gpu_error = gpu::k_gpu_errors(*error);
    stage.status =
        std::max(stage.status, error == gpu::GpuError::hang ? Status::fault : Status::failed);
    stage.reason =
        fmt::format("{} ({}): {}", stage.gpu_error, stage.reason, diagnosis.gpu_error_line);
    m_launcher.check_gpus(stage);
  }
}

}  // namespace ci_driver::run
