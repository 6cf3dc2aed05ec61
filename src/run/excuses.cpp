#include "excuses.hpp"

#include <algorithm>

#include "ci_driver/results/quarantine.hpp"

namespace ci_driver::run {
namespace {

/// From here on, a shell and `timeout` tell of a timeout, a missing program or a signal.
constexpr int k_first_special_code = 124;
/// What test runners exit with if tests failed, and nothing else went wrong.
constexpr int k_code_of_ctest = 8;
constexpr int k_code_of_other_tools = 1;

bool is_item_quarantined(const Task& task) {
  return !task.label.empty() &&
         results::is_quarantined(task.terms->quarantined, {.name = task.label});
}

/// Whether `-e` may have skipped a command: one that follows the first to name a report.
bool goes_on_after_its_runner(const matrix::Invocation& invocation) {
  std::string script = replace_all(invocation.script, "\\\n", " ");
  script = replace_all(replace_all(script, "&&", "\n"), ";", "\n");
  std::vector<std::string_view> commands = split(script, '\n');
  std::ranges::transform(commands, commands.begin(), trim);
  std::erase_if(commands, [](std::string_view command) {
    return command.empty() || command.starts_with('#') || command.starts_with("exit ");
  });
  const auto runner = std::ranges::find_if(commands, [&](std::string_view command) {
    return std::ranges::any_of(invocation.junit, [&](const std::string& report) {
      return contains(command, fs::path(report).filename().native());
    });
  });
  return commands.end() - (runner == commands.end() ? commands.begin() : runner) > 1;
}

std::optional<std::string> why_code_stands(const EndedTry& ended, const CommandTests& tests,
                                           const results::Endings& endings) {
  const Task& task = ended.task;
  const bool is_recipes_tool = task.terms->is_built_in && !task.invocation.junit.empty();
  if (!is_recipes_tool && task.label.empty()) {
    return "it excuses an exit code only in a built-in recipe or an 'each'";
  }
  if (!is_recipes_tool && is_item_quarantined(task)) {
    return std::nullopt;
  }
  if (!is_recipes_tool && goes_on_after_its_runner(task.invocation)) {
    return "the script's later commands may not have run";
  }
  const bool is_ctest = endings.has_ctest_started && !tests.is_journaled();
  if (is_ctest ? !endings.has_ctest_finished : is_recipes_tool && !tests.is_journaled()) {
    return "nothing shows that every test finished";
  }
  if (ended.outcome.code != (is_ctest ? k_code_of_ctest : k_code_of_other_tools)) {
    return fmt::format("exit code {} tells of more than failed tests", ended.outcome.code);
  }
  return std::nullopt;
}

}  // namespace

bool has_quarantined_failure(const Task& task, const process::Outcome& outcome,
                             const CommandTests& tests) {
  if (is_item_quarantined(task)) {
    return tests.has_failures() || !outcome.ok();
  }
  return tests.has_failures_among(task.terms->quarantined);
}

std::optional<std::string> why_inexcusable(const EndedTry& ended, const CommandTests& tests) {
  const process::Outcome& outcome = ended.outcome;
  const results::Endings endings = results::endings_in_log(ended.trace.log, ended.trace.log_start);
  if (outcome.end != process::Outcome::End::exited || outcome.code >= k_first_special_code ||
      outcome.left_survivors || endings.has_abnormal_end) {
    return "something crashed, timed out or stopped early";
  }
  if (ended.diagnosis.gpu_error) {
    return "there was a " + gpu::k_gpu_errors(*ended.diagnosis.gpu_error);
  }
  if (!tests.ended_in_order()) {
    return "not every test finished, or more than a test failed";
  }
  return outcome.ok() ? std::nullopt : why_code_stands(ended, tests, endings);
}

bool has_ended_in_order(const Trace& trace, const Diagnosis& diagnosis) {
  const results::Endings endings = results::endings_in_log(trace.log, trace.log_start);
  const results::Journal journal = results::journal_from_log(trace.log, trace.log_start, {});
  return !diagnosis.gpu_error && !endings.has_abnormal_end &&
         endings.has_ctest_started == endings.has_ctest_finished && !journal.ended_early &&
         journal.running.empty();
}

void excuse_failures(const EndedTry& ended, CommandTests& tests, results::StageResult& stage) {
  const bool has_failed_tests = tests.has_failures();
  tests.excuse(ended.task.terms->quarantined, is_item_quarantined(ended.task));
  if (tests.has_failures()) {
    return;
  }
  stage.status = results::Status::passed;
  if (has_failed_tests) {
    stage.reason.clear();
  } else {
    stage.is_excused_item = true;
    stage.last_lines = ended.diagnosis.last_lines;
  }
}

}  // namespace ci_driver::run
