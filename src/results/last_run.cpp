#include "ci_driver/results/last_run.hpp"

#include <map>
#include <utility>

#include "ci_driver/results/test_id.hpp"

namespace ci_driver::results {
namespace {

/// An item that was not run has no log to tell it by, and names itself as its item instead.
bool is_carried_item(const TestCase& test) {
  return test.is_carried && test.item == test.own_name();
}

bool stands_for_item(const TestCase& test) {
  return !test.log.empty() || is_carried_item(test);
}

/// Results of version 1 named no test's item, but listed each item before its tests. Where items
/// share their reports, all the items come first, and no test can be told to be one item's.
bool lists_tests_under_items(const StageResult& stage) {
  return !stage.is_narrowed && (std::ranges::count_if(stage.cases, stands_for_item) == 1 ||
                                !std::ranges::is_partitioned(stage.cases, stands_for_item));
}

/// Leaves an item marked as failed only if none of its own tests is.
void blame_tests_not_items(std::vector<KnownTest>& tests) {
  std::set<std::string_view> explained_items;
  for (const KnownTest& test : tests) {
    if (test.has_failed && !test.is_item) {
      explained_items.insert(test.item);
    }
  }
  for (KnownTest& test : tests) {
    if (test.is_item && explained_items.contains(test.item)) {
      test.has_failed = false;
    }
  }
}

std::vector<KnownTest> known_tests_of(const StageResult& stage) {
  std::vector<KnownTest> tests;
  tests.reserve(stage.cases.size());
  const bool follows_items = lists_tests_under_items(stage);
  std::string latest_item;
  for (const TestCase& test : stage.cases) {
    const bool is_item = stands_for_item(test);
    // A stage that passed on a retry stands among its own cases, with its log.
    const bool is_the_stage =
        is_item && !test.is_carried && test.log == stage.log && test.name == stage.name;
    if (test.name == k_unnamed_test || is_the_stage) {
      continue;
    }
    if (is_item) {
      latest_item = test.own_name();
    }
    const bool is_of_latest = test.item.empty() && (is_item || follows_items);
    tests.push_back({test.name, test.own_name(), is_of_latest ? latest_item : test.item, is_item,
                     test.outcome == Outcome::failed});
  }
  blame_tests_not_items(tests);
  return tests;
}

bool has_no_test_to_blame(const StageResult& stage, const KnownStage& known) {
  return stage.status > Status::passed && stage.status != Status::cancelled &&
         std::ranges::none_of(known.tests, &KnownTest::has_failed);
}

/// The carried items whose own tests, if they have any, the result does not list.
std::set<std::string_view> unopened_items(const StageResult& stage) {
  std::set<std::string_view> items;
  for (const TestCase& test : stage.cases) {
    if (is_carried_item(test)) {
      items.insert(test.item);
    }
  }
  for (const TestCase& test : stage.cases) {
    if (!is_carried_item(test)) {
      items.erase(test.item);
    }
  }
  return items;
}

void replace_tests(const StageResult& stage, KnownStage& known) {
  const std::set<std::string_view> unopened = unopened_items(stage);
  for (KnownTest& test : std::exchange(known.tests, known_tests_of(stage))) {
    if (!test.is_item && unopened.contains(test.item)) {
      test.has_failed = false;
      known.tests.push_back(std::move(test));
    }
  }
  known.is_complete = !known.tests.empty() && stage.status != Status::cancelled &&
                      (unopened.empty() || known.is_complete);
  known.failed_as_whole = has_no_test_to_blame(stage, known);
}

/// A test's full name depends on which of its namesakes ran, so tests are matched by their own.
void update_tests(const StageResult& stage, KnownStage& known) {
  using Key = std::tuple<std::string_view, std::string_view, bool>;
  const auto key_of = [](const KnownTest& test) {
    return Key(test.own_name, test.item, test.is_item);
  };
  std::vector<KnownTest> newer = known_tests_of(stage);
  std::set<std::string_view> not_run_whole;
  for (const TestCase& test : stage.cases) {
    if (test.is_narrowed ||
        (test.outcome == Outcome::skipped && test.skip != Skip::expected_failure)) {
      not_run_whole.insert(test.own_name());
    }
  }
  std::map<Key, bool> has_failed;
  for (const KnownTest& test : newer) {
    has_failed[key_of(test)] |= test.has_failed;
  }
  std::set<Key> updated;
  for (KnownTest& test : known.tests) {
    if (const auto found = has_failed.find(key_of(test)); found != has_failed.end()) {
      test.has_failed = found->second || (test.has_failed && not_run_whole.contains(test.own_name));
      updated.insert(found->first);
    }
  }
  std::ranges::copy_if(newer, std::back_inserter(known.tests),
                       [&](const KnownTest& test) { return !updated.contains(key_of(test)); });
}

}  // namespace

std::vector<const KnownTest*> KnownStage::failed_tests() const {
  std::vector<const KnownTest*> failed;
  for (const KnownTest& test : tests) {
    if (test.has_failed) {
      failed.push_back(&test);
    }
  }
  return failed;
}

void LastRun::add(const Result& result, bool is_whole) {
  const bool is_cancelled = result.status == Status::cancelled;
  const bool has_failed_stage = std::ranges::any_of(result.stages, [](const StageResult& stage) {
    return stage.status > (stage.allow_failure ? Status::failed : Status::passed);
  });
  const bool replaces_failures = is_whole && !is_cancelled;
  if (replaces_failures || !has_failures()) {
    tier = result.tier;
    schedule = result.schedule;
    params = result.params;
  } else {
    tier = std::max(tier, result.tier);
  }
  if (replaces_failures) {
    was_aborted = result.status > Status::passed && !has_failed_stage;
    for (KnownStage& stage : stages) {
      stage.failed_as_whole = false;
      std::ranges::for_each(stage.tests, [](KnownTest& test) { test.has_failed = false; });
    }
  }
  const Strings ids = stage_ids(result.stages);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const StageResult& stage = result.stages[i];
    if (stage.status == Status::skipped) {
      continue;
    }
    const auto found = std::ranges::find(stages, ids[i], &KnownStage::id);
    KnownStage& known = found != stages.end() ? *found : stages.emplace_back(KnownStage{ids[i]});
    if (stage.is_narrowed || stage.status == Status::cancelled) {
      update_tests(stage, known);
      known.failed_as_whole |= has_no_test_to_blame(stage, known);
    } else {
      replace_tests(stage, known);
    }
  }
  if (!ids.empty()) {
    std::erase_if(stages, [&](const KnownStage& stage) { return !has(ids, stage.id); });
  }
  was_aborted |= result.status > Status::passed && !is_cancelled && !has_failures();
}

void LastRun::forget(const std::string& stage, const std::set<std::string_view>& names) {
  if (const auto found = std::ranges::find(stages, stage, &KnownStage::id); found != stages.end()) {
    std::erase_if(found->tests,
                  [&](const KnownTest& test) { return names.contains(test.own_name); });
  }
}

const KnownStage* LastRun::find(std::string_view stage) const {
  const auto found = std::ranges::find(stages, stage, &KnownStage::id);
  return found == stages.end() ? nullptr : &*found;
}

bool LastRun::has_failures() const {
  return was_aborted || std::ranges::any_of(stages, [](const KnownStage& stage) {
           return stage.failed_as_whole || std::ranges::any_of(stage.tests, &KnownTest::has_failed);
         });
}

LastRun last_run_of(const Result& result) {
  LastRun last_run;
  last_run.add(result, true);
  return last_run;
}

}  // namespace ci_driver::results
