#include "fan_out.hpp"

#include <set>

#include "ci_driver/base/parallel.hpp"
#include "ci_driver/results/test_id.hpp"
#include "metrics.hpp"

namespace ci_driver::run {
namespace {

using results::Outcome;
using results::StageResult;
using results::Status;

std::vector<StageResult> run_side_by_side(const std::vector<Task>& tasks, Executor& executor,
                                          std::size_t width) {
  std::vector<StageResult> runs(tasks.size());
  in_parallel(tasks.size(), width, [&](std::size_t i) {
    const auto why = executor.why_stopped();
    runs[i] =
        why ? StageResult{.name = "", .status = Status::failed, .reason = "not started: " + *why}
            : executor.run(tasks[i]);
  });
  return runs;
}

void add_item(StageResult& stage, const Task& task, StageResult run) {
  if (run.status == Status::skipped) {  // It has none of the chosen tests.
    return;
  }
  const std::string& label = task.label;
  stage.cases.push_back(as_test_case(label, run));
  stage.cases.back().is_narrowed = task.chosen.has_value();
  std::ranges::move(run.matched, std::back_inserter(stage.matched));
  results::name_apart(run.cases);
  for (results::TestCase& test : run.cases) {
    test.place = label;
    test.item = label;
    stage.cases.push_back(std::move(test));
  }
  for (results::Share& share : run.shares) {
    share.item = label;
    stage.shares.push_back(std::move(share));
  }
  std::ranges::move(run.coverage, std::back_inserter(stage.coverage));
  for (results::Metric& metric : run.metrics) {
    metric.name = metric_name_in_stage(metric.name, label);
    stage.metrics.push_back(std::move(metric));
  }
  stage.attempts = std::max(stage.attempts, run.attempts);
  stage.first_error = stage.first_error.empty() ? run.first_error : stage.first_error;
  stage.gpu_error = stage.gpu_error.empty() ? run.gpu_error : stage.gpu_error;
  if (run.status > stage.status) {
    stage.log = run.log;
    worsen(stage, run.status, label + ": " + run.reason);
  }
}

bool have_a_report_in_common(const std::vector<Task>& tasks) {
  std::set<fs::path> seen;
  return std::ranges::any_of(tasks, [&](const Task& task) {
    const auto is_taken = [&](const std::string& path) {
      return !seen.insert(fs::path(task.invocation.dir) / path).second;
    };
    return std::ranges::any_of(task.invocation.junit, is_taken) ||
           std::ranges::any_of(task.invocation.coverage, is_taken);
  });
}

StageResult run_items(const std::vector<Task>& tasks, Executor& executor, std::size_t width) {
  const Stopwatch clock;
  // Items that write one and the same file take turns, so that each is judged by its own.
  std::vector<StageResult> runs =
      run_side_by_side(tasks, executor, have_a_report_in_common(tasks) ? 1 : width);
  StageResult stage{.name = "", .status = Status::passed, .seconds = clock.elapsed().count()};
  const auto bad = std::ranges::count_if(
      runs, [](const StageResult& run) { return run.status > Status::passed; });
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    add_item(stage, tasks[i], std::move(runs[i]));
  }
  if (bad > 0) {
    stage.reason =
        fmt::format("{} of {} failed; {}", bad, count_of(tasks.size(), "item"), stage.reason);
  }
  return stage;
}

}  // namespace

bool share_their_reports(const std::vector<Task>& tasks) {
  const matrix::Invocation& first = tasks.front().invocation;
  return !first.junit.empty() && std::ranges::all_of(first.junit, has_wildcard) &&
         std::ranges::all_of(tasks, [&](const Task& task) {
           return task.invocation.junit == first.junit && task.invocation.dir == first.dir;
         });
}

StageResult fan_out(std::vector<Task> tasks, Executor& executor, const fs::path& workspace,
                    std::size_t width) {
  if (!share_their_reports(tasks)) {
    return run_items(tasks, executor, width);
  }
  // The reports are the stage's, and are read once at its end.
  const Task first = tasks.front();
  const ExpectedFiles reports(workspace, first.invocation.dir, first.invocation.junit);
  for (Task& task : tasks) {
    task.invocation.junit.clear();
  }
  StageResult stage = run_items(tasks, executor, width);
  stage.matched.clear();  // Only the reports can tell which of the chosen tests exist.
  CommandTests tests = executor.tests_of(first);
  tests.add_attempt(reports, {}, stage);
  if (stage.status == Status::passed) {
    executor.excuse_shared(first, stage.cases, tests);
  }
  if (const auto why = tests.judge()) {
    worsen(stage, Status::failed, *why);
  }
  std::move(tests).move_to(stage);
  return stage;
}

results::TestCase as_test_case(const std::string& name, const StageResult& run) {
  results::TestCase test{name, Outcome::failed, run.seconds_of_last_try(), run.reason, run.log};
  test.earlier_tries = run.earlier_tries;
  if (run.is_excused_item) {
    test.outcome = Outcome::quarantined;
  }
  if (run.status == Status::passed && !run.is_excused_item) {
    test.outcome = run.attempts > 1 ? Outcome::flaky : Outcome::passed;
  } else if (!run.first_error.empty()) {
    test.message += "\n" + run.first_error;
  } else if (run.cases.empty() && !run.last_lines.empty()) {  // No test of its own says why.
    test.message += "\n" + join(run.last_lines, "\n");
  }
  return test;
}

}  // namespace ci_driver::run
