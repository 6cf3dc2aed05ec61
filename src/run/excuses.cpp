#include "excuses.hpp"

#include "ci_driver/results/quarantine.hpp"
#include "diagnosis.hpp"

namespace ci_driver::run {
namespace {

/// From here on, a shell and `timeout` tell of a timeout, a missing program or a signal.
constexpr int k_first_special_code = 124;
/// What the tools of the built-in recipes exit with if tests failed, and nothing else went wrong.
constexpr int k_code_of_ctest = 8;
constexpr int k_code_of_pytest_and_lit = 1;

std::optional<std::string> why_code_stands(const EndedTry& ended, const CommandTests& tests,
                                           const results::Endings& endings) {
  const Task& task = ended.task;
  if (!task.terms->is_built_in || task.invocation.junit.empty()) {
    if (task.label.empty()) {
      return "it excuses an exit code only in a built-in recipe or an 'each'";
    }
    return std::nullopt;
  }
  if (!endings.has_ctest_finished && !tests.is_journaled()) {
    return "nothing shows that every test finished";
  }
  if (ended.outcome.code != (tests.is_journaled() ? k_code_of_pytest_and_lit : k_code_of_ctest)) {
    return fmt::format("exit code {} tells of more than failed tests", ended.outcome.code);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_excused(const EndedTry& ended, const CommandTests& tests,
                                           const Diagnosis& diagnosis) {
  const process::Outcome& outcome = ended.outcome;
  const results::Endings endings = results::endings_in_log(ended.trace.log, ended.trace.log_start);
  if (outcome.end != process::Outcome::End::exited || outcome.code >= k_first_special_code ||
      outcome.left_survivors || endings.has_abnormal_end) {
    return "something crashed or timed out";
  }
  if (diagnosis.gpu_error) {
    return "there was a " + gpu::k_gpu_errors(*diagnosis.gpu_error);
  }
  if (!tests.ended_in_order()) {
    return "not every test finished, or more than a test failed";
  }
  return outcome.ok() ? std::nullopt : why_code_stands(ended, tests, endings);
}

}  // namespace

std::optional<std::string> excuse_failures(const EndedTry& ended, CommandTests& tests,
                                           results::StageResult& stage) {
  const Strings& quarantined = ended.task.terms->quarantined;
  const std::string& item = ended.task.label;
  const bool covers_item = !item.empty() && results::is_quarantined(quarantined, {.name = item});
  const bool has_failed_tests = tests.has_failures();
  if (covers_item ? !has_failed_tests && ended.outcome.ok()
                  : !tests.has_failures_among(quarantined)) {
    return std::nullopt;
  }
  if (stage.status > results::Status::failed) {
    return std::nullopt;
  }
  const Diagnosis diagnosis = diagnose(ended.trace, ended.workspace, ended.uses_gpu);
  if (auto why = why_not_excused(ended, tests, diagnosis)) {
    return why;
  }
  tests.excuse(quarantined, covers_item);
  if (tests.has_failures()) {
    return std::nullopt;
  }
  stage.status = results::Status::passed;
  stage.is_excused = !has_failed_tests;
  if (stage.is_excused) {
    stage.last_lines = diagnosis.last_lines;
  } else {
    stage.reason.clear();
  }
  return std::nullopt;
}

}  // namespace ci_driver::run
