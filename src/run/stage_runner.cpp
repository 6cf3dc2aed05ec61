#include "stage_runner.hpp"

#include <set>

#include "ci_driver/base/parallel.hpp"
#include "ci_driver/results/test_id.hpp"
#include "command_tests.hpp"
#include "commit_files.hpp"

namespace ci_driver::run {
namespace {

using results::Outcome;
using results::StageResult;
using results::Status;

results::TestCase as_test_case(const std::string& name, const StageResult& run) {
  results::TestCase test{name, Outcome::failed, run.seconds, run.reason, run.log};
  if (run.status == Status::passed) {
    test.outcome = run.attempts > 1 ? Outcome::flaky : Outcome::passed;
  } else if (!run.first_error.empty()) {
    test.message += "\n" + run.first_error;
  }
  return test;
}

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

void add_item(StageResult& stage, const std::string& label, StageResult run) {
  stage.cases.push_back(as_test_case(label, run));
  results::name_apart(run.cases);
  for (results::TestCase& test : run.cases) {
    test.place = label;
    stage.cases.push_back(std::move(test));
  }
  for (results::Share& share : run.shares) {
    share.item = label;
    stage.shares.push_back(std::move(share));
  }
  std::ranges::move(run.coverage, std::back_inserter(stage.coverage));
  for (results::Metric& metric : run.metrics) {
    metric.name += " [" + label + "]";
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

StageResult fan_out(std::vector<Task>& tasks, CellSetup& setup, Executor& executor) {
  // Reports that all items name by one pattern are the stage's, and are read once at its end. Items
  // that write one and the same file take turns, so that each is judged by its own.
  const matrix::Invocation first = tasks.front().invocation;
  const bool shares_reports =
      !first.junit.empty() && std::ranges::all_of(first.junit, has_wildcard) &&
      std::ranges::all_of(tasks, [&](const Task& task) {
        return task.invocation.junit == first.junit && task.invocation.dir == first.dir;
      });
  const ExpectedFiles shared(setup.settings.workspace / first.dir,
                             shares_reports ? first.junit : Strings());
  if (shares_reports) {
    std::ranges::for_each(tasks, [](Task& task) { task.invocation.junit.clear(); });
  }

  const Stopwatch clock;
  std::vector<StageResult> runs = run_side_by_side(
      tasks, executor, have_a_report_in_common(tasks) ? 1 : setup.settings.each_jobs);
  StageResult stage{.name = "", .status = Status::passed, .seconds = clock.elapsed().count()};
  const auto bad = std::ranges::count_if(
      runs, [](const StageResult& run) { return run.status != Status::passed; });
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    add_item(stage, tasks[i].label, std::move(runs[i]));
  }
  if (bad > 0) {
    stage.reason =
        fmt::format("{} of {} failed; {}", bad, count_of(tasks.size(), "item"), stage.reason);
  }
  if (shares_reports) {
    CommandTests tests(setup, first, tasks.front().limits);
    tests.add_attempt(shared, {}, stage);
    if (const auto why = tests.judge()) {
      worsen(stage, Status::failed, *why);
    }
    std::move(tests).move_to(stage);
  }
  return stage;
}

}  // namespace

std::string file_stem(std::size_t number, std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string safe(name.substr(name.size() - std::min(name.size(), longest)));
  std::ranges::replace_if(safe, [](char c) { return !is_word({&c, 1}, "_."); }, ' ');
  return fmt::format("{:02}-{}", number, join(words(safe), "-"));
}

std::vector<Task> tasks_of(const matrix::Step& step, const std::vector<matrix::Item>& items,
                           const std::string& stem, const CellSetup& setup) {
  const bool fans_out = !step.each(setup.context).empty();
  std::vector<Task> tasks;
  for (const matrix::Item& item : items) {
    // A label names a test case, which must be the same in every checkout.
    const std::string label = replace_all(replace_all(item.label, (setup.work / "").native(), ""),
                                          (setup.settings.workspace / "").native(), "");
    const std::string name = fans_out ? stem + "/" + file_stem(tasks.size() + 1, label) : stem;
    const expr::Context context =
        item.in(setup.context).set("temp", StageFiles(setup, name).temp().string());
    tasks.push_back({step.invocation(context), step.limits(), name, label});
  }
  return tasks;
}

StageResult observe_stage(const std::string& name, const CellSetup& setup, RunObserver& observer,
                          const std::function<StageResult()>& work) {
  observer.stage_started(setup.ref, name);
  const double started = seconds_since_1970();
  StageResult stage = work();
  stage.name = name;
  stage.started = started;
  stage.reason = setup.secrets.mask(stage.reason);
  observer.stage_ended(setup.ref, stage);
  return stage;
}

StageResult run_step(const matrix::Step& step, const std::string& stem, CellSetup& setup,
                     Executor& executor, results::Result& result) {
  StageResult stage;
  try {
    std::vector<Task> tasks =
        tasks_of(with_plain_commit_files(step, setup), setup.items_of(step), stem, setup);
    stage = step.each(setup.context).empty() ? executor.run(tasks.front())
                                             : fan_out(tasks, setup, executor);
    // A pass after a retry must show in the counts, even if no report says what had failed.
    if (stage.status == Status::passed && stage.attempts > 1 &&
        std::ranges::count(stage.cases, Outcome::flaky, &results::TestCase::outcome) == 0) {
      stage.cases.push_back(as_test_case(join(step.names(setup.context), " / "), stage));
    }
    results::name_apart(stage.cases);
    for (const Task& task : tasks) {
      StageFiles(setup, task.name).apply(setup, result);
    }
  } catch (const UserError& error) {
    worsen(stage, Status::failed, error.what());
  } catch (const std::exception& error) {
    worsen(stage, Status::fault, error.what());
  }
  return stage;
}

}  // namespace ci_driver::run
