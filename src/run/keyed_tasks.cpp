#include "keyed_tasks.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ci_driver/results/outcomes.hpp"
#include "ci_driver/results/shards.hpp"
#include "fan_out.hpp"

namespace ci_driver::run {
namespace {

using cutoff::Narrowing;
using cutoff::StageShare;
using cutoff::TestNames;
using results::StageResult;
using results::Status;

StageResult stage_with_nothing_left() {
  return {.name = "", .status = Status::passed, .reason = "no test is left for it"};
}

/// The deal of tests that go by their names alone.
results::Deal deal_of_names(const TestNames& all, const TestNames& own) {
  results::Deal deal{{all.begin(), all.end()}, {}};
  for (const std::string& name : own) {
    deal.dealt.emplace(name, name);
  }
  return deal;
}

/// Judges the count of tests here if this shard has them all, and otherwise leaves it to the gate.
void account_for_tests(const StageShare& share, const std::optional<results::Deal>& deal,
                       std::size_t min_tests, StageResult& stage) {
  if (share.shards > 1) {
    stage.shares.push_back(results::share_of(stage.cases, deal, share.shards, min_tests));
  } else if (const auto why = results::judge_tests(stage.cases, min_tests)) {
    worsen(stage, Status::failed, *why);
  }
  if (std::ranges::any_of(stage.cases, &results::TestCase::is_carried)) {
    stage.not_measured = share.measures;
  }
}

TestNames own_items(const TestNames& labels, const StageShare& share) {
  TestNames own;
  std::size_t unlisted = 0;
  for (const std::string& label : labels) {
    if (share.mine.contains(label) ||
        (!share.others.contains(label) && unlisted++ % share.shards == share.shard - 1)) {
      own.insert(label);
    }
  }
  return own;
}

StageResult run_with_plugin(Task task, const StageShare& share, Executor& executor,
                            std::optional<results::Deal>& deal) {
  task.leaves_out_tests = std::ranges::any_of(
      share.reusable, [&](const auto& test) { return !share.others.contains(test.first); });
  CommandTests tests = executor.tests_of(task);
  StageResult stage = executor.try_all(task, tests);
  deal = tests.deal();
  std::move(tests).move_to(stage);
  stage.traces_file = executor.plugin_file(task, cutoff::k_traces_file);
  for (const auto& [id, name] : deal ? deal->reused : StringMap()) {
    if (const auto pass = share.reusable.find(name); pass != share.reusable.end()) {
      cutoff::carry(name, pass->second, share.narrowing, stage);
      deal->dealt.emplace(id, name);
    } else {
      worsen(stage, Status::failed, fmt::format("{} was left out, but has no pass", name));
    }
  }
  return stage;
}

/// Nothing if the tool is to run all that it has, which may be more than anything lists.
std::optional<Strings> list_for_tool(const StageShare& share) {
  const bool has_all = share.shards == 1 && share.reusable.empty();
  if (has_all ||
      (share.shard == 1 && (share.is_whole || (share.mine.empty() && share.others.empty())))) {
    return std::nullopt;
  }
  Strings names;
  std::ranges::copy_if(share.mine, std::back_inserter(names),
                       [&](const std::string& name) { return !share.reusable.contains(name); });
  if (share.shard == 1) {
    names.insert(names.end(), share.unlisted.begin(), share.unlisted.end());
  }
  return names;
}

StageResult run_with_list(Task task, const StageShare& share, Executor& executor) {
  task.listed = list_for_tool(share);
  task.leaves_out_tests = std::ranges::any_of(
      share.mine, [&](const std::string& name) { return share.reusable.contains(name); });
  StageResult stage =
      task.listed && task.listed->empty() ? stage_with_nothing_left() : executor.run(task);
  TestNames reported;
  std::ranges::transform(stage.cases, std::inserter(reported, reported.end()),
                         &results::TestCase::name);
  const bool has_passed = stage.status == Status::passed;
  const auto asked = static_cast<double>(task.listed ? task.listed->size() : share.mine.size());
  for (const std::string& name : share.mine) {
    if (reported.contains(name)) {
      continue;
    }
    if (const auto pass = share.reusable.find(name); pass != share.reusable.end()) {
      cutoff::carry(name, pass->second, share.narrowing, stage);
    } else if (has_passed && share.narrowing == Narrowing::silent_tool) {
      stage.cases.push_back({name, results::Outcome::passed, stage.seconds / asked});
    } else if (has_passed && task.listed && share.expected.contains(name)) {
      worsen(stage, Status::failed,
             fmt::format("its report lacks {}, which {} names", name, k_tests_variable));
    }
  }
  return stage;
}

}  // namespace

StageResult run_keyed_items(std::vector<Task> items, const StageShare& share,
                            const RunItems& run_items) {
  TestNames labels;
  std::ranges::transform(items, std::inserter(labels, labels.end()), &Task::label);
  const TestNames own = own_items(labels, share);
  const bool counts_all_items = !items.empty() && share_their_reports(items);
  const bool leaves_out_items =
      std::erase_if(items, [&](const Task& item) {
        return !own.contains(item.label) || share.reusable.contains(item.label);
      }) > 0;
  for (Task& item : items) {
    item.share = &share;
    if (counts_all_items && leaves_out_items) {
      item.limits.min_tests = 0;
    }
  }
  StageResult stage = items.empty() ? stage_with_nothing_left() : run_items(items);
  for (const auto& [label, pass] : share.reusable) {
    if (own.contains(label)) {
      cutoff::carry(label, pass, share.narrowing, stage);
    }
  }
  account_for_tests(share, deal_of_names(labels, own), 0, stage);
  return stage;
}

StageResult run_keyed_command(Task task, const StageShare& share, Executor& executor) {
  if (share.is_settled) {
    return settled_stage(share);
  }
  const std::size_t min_tests =
      task.invocation.junit.empty() ? 0 : task.limits.min_tests.value_or(1);
  task.limits.min_tests = 0;
  task.share = &share;
  std::optional<results::Deal> deal;
  StageResult stage;
  if (share.narrowing == Narrowing::plugin) {
    stage = run_with_plugin(std::move(task), share, executor, deal);
  } else {
    stage = run_with_list(std::move(task), share, executor);
    TestNames all = share.others;
    all.insert(share.mine.begin(), share.mine.end());
    deal = deal_of_names(all, share.mine);
  }
  account_for_tests(share, deal, min_tests, stage);
  return stage;
}

}  // namespace ci_driver::run
