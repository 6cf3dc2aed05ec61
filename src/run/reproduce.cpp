#include "reproduce.hpp"

#include <cctype>

#include "ci_driver/results/last_run.hpp"

namespace ci_driver::run {
namespace {

// More than this is no command that anyone would read or paste.
constexpr std::size_t k_most_named_tests = 20;
constexpr std::size_t k_longest_test_options = 2000;

/// A control character could not be copied from a terminal or a page, so a wildcard stands for it.
std::string as_pattern(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0; }, '?');
  return name;
}

std::string option_with(std::string_view option, const std::string& value) {
  return fmt::format(" {}{}{}", option, value.starts_with('-') ? '=' : ' ', shell_quote(value));
}

/// Gives nothing if there are too many.
std::optional<std::string> test_options(const Strings& tests) {
  Strings options;
  for (const std::string& test : tests) {
    add_unique(options, option_with("--test", as_pattern(test)));
    if (options.size() > k_most_named_tests) {
      return std::nullopt;
    }
  }
  const std::string text = join(options, "");
  return text.size() <= k_longest_test_options ? std::optional(text) : std::nullopt;
}

/// Empty unless tests are all that failed.
Strings failed_tests(const results::Result& result) {
  if (result.tests.failed == 0) {
    return {};
  }
  Strings names;
  for (const results::KnownStage& stage : last_run_of(result).stages) {
    if (stage.failed_as_whole) {
      return {};
    }
    std::ranges::transform(stage.failed_tests(), std::back_inserter(names),
                           &results::KnownTest::own_name);
  }
  return names;
}

std::string options_for_failures(const Strings& failed, const RunContext& context) {
  const bool is_in_ci = context.is_workflow_step && context.run_id != 0;
  return test_options(failed).value_or(
      is_in_ci ? fmt::format(" --failed --from-run {}", context.run_id) : " --failed");
}

std::string options_for_the_same_part(const Selection& selection) {
  std::string options = selection.only_failed ? " --failed" : "";
  for (const std::string& stage : selection.stages) {
    options += option_with("--stage", stage);
  }
  return options + test_options(selection.tests).value_or("");
}

}  // namespace

std::string reproduce_command(const Run& run, std::size_t cell, const results::Result& result) {
  std::string command = fmt::format("{} run {}", run.settings.command, shell_quote(result.cell));
  if (const std::string event(event_name_for(run.plan.tier)); !event.empty()) {
    command += option_with("--event-name", event);
  }
  if (const std::string schedule = run.plan.trigger.schedule.value_or(""); !schedule.empty()) {
    command += option_with("--schedule", schedule);
  }
  for (const auto& [name, value] : run.plan.trigger.params) {
    command += option_with("--param", fmt::format("{}={}", name, value));
  }
  if (run.matrix.cells[cell].job->handles_failure()) {
    command += " --only";  // Otherwise it waits for a failure.
  }
  if (run.settings.no_gpu_check) {
    command += " --no-gpu-check";
  }
  for (const auto& [name, source] : run.plan.wheel_overrides) {
    command += " --wheels " + shell_quote(fmt::format("{}={}", name, source));
  }
  if (const Strings failed = failed_tests(result); !failed.empty()) {
    return command + options_for_failures(failed, run.settings.context());
  }
  return run.choice_of(cell) ? command + options_for_the_same_part(run.settings.selection)
                             : command;
}

}  // namespace ci_driver::run
