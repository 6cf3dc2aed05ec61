#include "executor.hpp"

#include <set>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/github/runner.hpp"
#include "ci_driver/gpu/gpu_error.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/results/coverage.hpp"
#include "ci_driver/results/junit.hpp"
#include "ci_driver/results/log_lines.hpp"
#include "command_tests.hpp"
#include "coverage_files.hpp"
#include "evidence.hpp"

namespace ci_driver::run {
namespace {

using results::StageResult;
using results::Status;

void add_earlier_attempts(const StageResult& earlier, StageResult& last) {
  last.seconds += earlier.seconds;
  last.attempts = earlier.attempts + 1;
  last.gpu_error = last.gpu_error.empty() ? earlier.gpu_error : last.gpu_error;
  if (last.status == Status::passed) {
    last.reason = fmt::format("passed on attempt {}, after: {}", last.attempts, earlier.reason);
  }
}

void add_metrics(const std::vector<matrix::Measure>& measures, const Trace& trace,
                 StageResult& stage) {
  for (const matrix::Measure& measure : measures) {
    stage.metrics.push_back(take_measure(measure, trace));
    if (!stage.metrics.back().is_within_limits()) {
      worsen(stage, Status::failed, stage.metrics.back().describe());
    }
  }
}

}  // namespace

std::optional<Duration> Executor::time_left() const {
  if (!m_setup.job.timeout) {
    return std::nullopt;
  }
  return std::max(*m_setup.job.timeout - (m_clock.elapsed() - m_waited), Duration::zero());
}

std::optional<std::string> Executor::why_stopped() const {
  if (process::caught_signal() != 0) {
    return "the run was cancelled";
  }
  if (time_left() == Duration::zero()) {
    return fmt::format("the job timed out after {}", format_duration(*m_setup.job.timeout));
  }
  return m_machine_broken ? std::optional("the machine is at fault") : std::nullopt;
}

Executor::Launched Executor::launch(process::Command command, const std::string& name,
                                    const std::string& label) {
  const auto& job_timeout = m_setup.job.timeout;
  const std::optional<Duration> left = time_left();
  const bool job_ends_first = left && *left < command.timeout.value_or(Duration::max());
  command.timeout = job_ends_first ? left : command.timeout;

  StageResult stage{.name = name, .status = Status::passed, .attempts = 1, .log = name + ".log"};
  const Fd log = open_to_append(m_setup.folder / stage.log);
  const CommandRef source{m_setup.ref, name, label};
  MaskedStream stream(
      m_setup.secrets,
      [&](std::string_view text) {
        if (!write_all(log.get(), text)) {
          throw InfraError("cannot write {}: {}", (m_setup.folder / stage.log).string(),
                           errno_text());
        }
        m_observer.output(source, text);
      },
      [&](std::string_view secret) { m_observer.secret_announced(secret); });
  const Stopwatch clock;
  const process::Outcome outcome =
      m_commands.run(command, [&](std::string_view piece) { stream.write(piece); });
  stream.finish();
  m_observer.output_ended(source);
  stage.seconds = clock.elapsed().count();

  using End = process::Outcome::End;
  if (!outcome.ok()) {
    const bool is_the_jobs = job_ends_first && outcome.end == End::timed_out;
    worsen(stage, outcome.end == End::cancelled ? Status::cancelled : Status::failed,
           is_the_jobs ? "the job timed out after " + format_duration(*job_timeout)
                       : describe(outcome, command));
  }
  if (outcome.left_survivors) {
    m_machine_broken = true;
    worsen(stage, Status::fault,
           "some of its processes cannot be killed: they are stuck in a driver, or another user's");
  }
  if (outcome.end == End::idle || outcome.end == End::timed_out) {
    probe_again(stage);
  }
  return {std::move(stage), outcome};
}

void Executor::probe_again(StageResult& stage) {
  if (!m_setup.devices || m_setup.devices->empty()) {
    return;
  }
  try {
    const gpu::Inventory inventory = gpu::probe(m_setup.settings.gpu_allocator.host);
    for (const gpu::Device& device : *m_setup.devices) {
      if (std::ranges::count(inventory.devices, device.id, &gpu::Device::id) == 0) {
        throw InfraError("{} is gone", device.id);
      }
    }
  } catch (const InfraError& error) {
    m_machine_broken = true;
    stage.status = std::max(stage.status, Status::fault);
    stage.reason += fmt::format("; on probing again, {}", error.what());
  }
}

/// The log is read only after a failure, so a pass costs nothing.
void Executor::diagnose(StageResult& stage, std::size_t log_start) {
  std::optional<gpu::GpuError> trouble;
  std::string gpu_error_line;
  std::set<std::string> errors;
  results::for_each_line(m_setup.folder / stage.log, log_start, [&](std::string_view line) {
    const auto seen = m_setup.cell.uses_gpu() && trouble != gpu::GpuError::hang
                          ? gpu::recognise_gpu_error(line)
                          : std::nullopt;
    if (seen && seen != trouble) {
      trouble = seen;
      gpu_error_line = abbreviate(trim(results::strip_controls(line)), 200);
    }
    auto error = errors.size() < github::k_most_annotations ? results::parse_compiler_error(line)
                                                            : std::nullopt;
    if (error && errors.insert(error->text()).second) {
      if (const std::string root = m_setup.settings.workspace / ""; error->file.starts_with(root)) {
        error->file.erase(0, root.size());
      }
      stage.first_error = stage.first_error.empty() ? error->text() : stage.first_error;
      m_observer.compiler_error(*error);
    }
  });
  if (trouble) {
    // A stray access is the kernel's bug. A hang may be, but it leaves the machine in doubt.
    stage.gpu_error = gpu::k_gpu_errors(*trouble);
    stage.status =
        std::max(stage.status, trouble == gpu::GpuError::hang ? Status::fault : Status::failed);
    stage.reason = fmt::format("{} ({}): {}", stage.gpu_error, stage.reason, gpu_error_line);
    probe_again(stage);
  }
}

StageResult Executor::attempt(const Task& task, CommandTests& tests) {
  const matrix::Invocation& invocation = task.invocation;
  const StageFiles files(m_setup, task.name);
  files.create(invocation.script);
  process::Command command = m_setup.command_for(invocation, files.script());
  files.announce(command.env);
  command.timeout = task.limits.timeout;
  command.idle_timeout = task.limits.idle_timeout;
  provide_plugins(invocation, command.dir);
  const ExpectedFiles reports(command.dir, invocation.junit);
  const ExpectedFiles coverage(command.dir, invocation.coverage);
  const std::size_t log_start = size_or_zero(m_setup.folder / (task.name + ".log"));

  auto [stage, outcome] = launch(command, task.name, task.label);
  const Trace trace{command.dir, m_setup.folder / stage.log, log_start, stage.seconds};
  try {
    tests.add_attempt(reports, trace, stage);
    if (const auto why = tests.judge()) {
      // The count says more than the exit code that it caused.
      const bool is_the_cause = stage.status == Status::failed &&
                                outcome.end == process::Outcome::End::exited && outcome.code == 1 &&
                                tests.has_failures();
      stage.reason = is_the_cause ? *why : stage.reason;
      worsen(stage, Status::failed, *why);
    }
    keep_coverage(m_setup, coverage.written("the coverage file"), command.dir, task.name, stage);
    if (stage.status == Status::passed) {
      add_metrics(invocation.measures, trace, stage);
    }
  } catch (const UserError& error) {
    worsen(stage, Status::failed, error.what());
  }
  if (stage.status == Status::failed || stage.status == Status::fault) {
    diagnose(stage, log_start);
  }
  return std::move(stage);
}

StageResult Executor::run(const Task& task) {
  CommandTests tests(m_setup, task.invocation, task.limits);
  StageResult stage = attempt(task, tests);
  const std::size_t most = task.limits.retries.value_or(0) + 1;
  while (stage.status != Status::passed && stage.attempts < most && !why_stopped()) {
    const std::string notice =
        fmt::format("{}; attempt {} of {} follows", stage.reason, stage.attempts + 1, most);
    m_observer.notice(m_setup.ref, task.label.empty() ? notice : task.label + ": " + notice);
    append_file(m_setup.folder / stage.log, "\n--- " + notice + "\n");
    StageResult next = attempt(task, tests);
    add_earlier_attempts(stage, next);
    stage = std::move(next);
  }
  std::move(tests).move_to(stage);
  return stage;
}

StageResult Executor::run(const Strings& arguments, const std::string& name) {
  return launch(m_setup.command_for(arguments), name, "").stage;
}

}  // namespace ci_driver::run
