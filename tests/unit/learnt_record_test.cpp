#include "ci_driver/results/learnt_record.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ci_driver/history/learnt_records.hpp"
#include "ci_driver/history/stored_records.hpp"
#include "ci_driver/store/eviction.hpp"
#include "fake_record_store.hpp"

namespace ci_driver::history {
namespace {

using results::LearntRecord;
using results::Result;
using results::Status;
using Opened = OpenedPaths::Paths;

constexpr const char* k_learning_cell = "test@linux";

/// A whole pass from a clean checkout, which takes a second.
Result opening(Opened files, double started) {
  Result result;
  result.cell = k_learning_cell;
  result.started = started;
  result.seconds = 1;
  result.stages = {{"build", Status::passed}, {"test", Status::passed}};
  result.observation = {.opened = {std::move(files)}, .is_checkout_clean = true};
  return result;
}

/// A commit is named by the way to it, so `m` is an ancestor of `mt`.
results::Lineage at_commit(const std::string& head) {
  return {head, [head](const std::string& commit) { return head.starts_with(commit); }};
}

LearntRecord after_adding(LearntRecord record, const Result& result,
                          const results::Lineage& lineage = {}) {
  const OpenedPaths known = record.inputs(lineage)[k_learning_cell];
  record.add(result, &known, lineage);
  record.prune();
  return results::learnt_record_from_json(to_json(record));
}

Opened files_learnt(LearntInputs inputs) {
  return inputs[k_learning_cell].files;
}

Opened files_in_merge(const LearntRecord& one, const LearntRecord& other) {
  LearntRecord forwards = one;
  forwards.merge(other);
  LearntRecord backwards = other;
  backwards.merge(one);
  EXPECT_EQ(forwards, backwards);
  return files_learnt(forwards.inputs());
}

TEST(LearntRecord, AForgettingReachesOlderCopies) {
  const LearntRecord old = after_adding({}, opening({"a", "b"}, 10));
  EXPECT_EQ(files_in_merge(old, after_adding(old, opening({"a"}, 20))), Opened{"a"});
  EXPECT_EQ(files_in_merge(old, after_adding(old, opening({}, 20))), Opened{});
}

TEST(LearntRecord, AForgettingSparesWhatItsCopyDidNotHaveWhateverItsClockSays) {
  const LearntRecord old = after_adding({}, opening({"a"}, 10));
  const LearntRecord forgot = after_adding(old, opening({}, 1e9));
  EXPECT_EQ(files_in_merge(forgot, after_adding(old, opening({"b"}, 20))), Opened{"b"});
  EXPECT_EQ(files_in_merge(forgot, after_adding(old, opening({"a"}, 20))), Opened{"a"});
  EXPECT_EQ(files_in_merge(forgot, after_adding(forgot, opening({"a"}, 5))), Opened{"a"});
}

TEST(LearntRecord, ARunDoesNotForgetWhatWasSeenAfterItStarted) {
  const LearntRecord record = after_adding({}, opening({"a"}, 10));
  EXPECT_EQ(after_adding(record, opening({}, 5)), record);
  EXPECT_EQ(after_adding(record, opening({}, 10.5)), record);
}

TEST(LearntRecord, AResultCountsOnlyOnce) {
  const Result learning = opening({"a"}, 10);
  const Result forgetting = opening({}, 20);
  LearntRecord record = after_adding({}, learning);
  EXPECT_EQ(after_adding(record, learning), record);
  record = after_adding(record, forgetting);
  EXPECT_EQ(after_adding(record, learning), record);
  record = after_adding(record, opening({"b"}, 1));
  EXPECT_EQ(after_adding(record, forgetting), record);
}

TEST(LearntRecord, AResultIsTheSameOnceItHasBeenStored) {
  Result result = opening({"a"}, 1'700'000'000.123456);
  result.seconds = 0.1234567;
  const LearntRecord record = after_adding({}, result);
  EXPECT_EQ(after_adding(record, results::result_from_json(to_json(result), "it")), record);
}

TEST(LearntRecord, ATierForgetsOnlyItsOwn) {
  Result nightly = opening({"slow"}, 10);
  nightly.tier = Tier::nightly;
  const LearntRecord record = after_adding(after_adding({}, nightly), opening({"quick"}, 20));
  EXPECT_EQ(files_learnt(record.inputs()), (Opened{"quick", "slow"}));
}

TEST(LearntRecord, ARunThatSkippedAStageCannotSpeakForIt) {
  const auto without_test = [](Opened files, double started) {
    Result result = opening(std::move(files), started);
    result.stages.back().status = Status::skipped;
    return result;
  };
  LearntRecord record = after_adding({}, opening({"a"}, 10));
  record = after_adding(after_adding(record, without_test({"a"}, 20)), without_test({}, 30));
  EXPECT_EQ(files_learnt(record.inputs()), Opened{"a"});

  Result renamed = opening({}, 40);
  renamed.stages.back().name = "check";
  EXPECT_TRUE(after_adding(record, renamed).inputs().empty());
}

TEST(LearntRecord, ManyRunsLeaveFewSightingsAndAllPaths) {
  LearntRecord record;
  for (int i = 0; i < 60; ++i) {
    record.add(opening({fmt::format("f{}", i)}, i * 10), nullptr);
    record.prune();
  }
  EXPECT_EQ(files_learnt(record.inputs()).size(), 60U);
  EXPECT_LE(record.entries.begin()->second.sightings.size(), 8U);
  EXPECT_LE(record.entries.begin()->second.replaced.size(), 24U);
  EXPECT_TRUE(after_adding(record, opening({}, 1000)).inputs().empty());
}

Opened files_at_commit(const LearntRecord& record, const std::string& head) {
  return files_learnt(record.inputs(at_commit(head)));
}

TEST(LearntRecord, AForgettingHoldsFromItsCommitOnwards) {
  const LearntRecord old = after_adding({}, opening({"a", "b"}, 10), at_commit("m"));
  LearntRecord record = after_adding(old, opening({"b"}, 20), at_commit("mt"));
  EXPECT_EQ(files_at_commit(record, "mt"), Opened{"b"});
  EXPECT_EQ(files_at_commit(record, "mtu"), Opened{"b"});
  EXPECT_EQ(files_at_commit(record, "m"), (Opened{"a", "b"}));
  EXPECT_EQ(files_at_commit(record, "mo"), (Opened{"a", "b"}));

  record.merge(after_adding(old, opening({}, 30), at_commit("mo")));
  record.merge(old);
  EXPECT_EQ(files_at_commit(record, "mt"), Opened{"b"});
  EXPECT_EQ(files_at_commit(record, "mo"), Opened{"b"});
  EXPECT_EQ(files_at_commit(record, "m"), (Opened{"a", "b"}));

  EXPECT_TRUE(record.add(opening({"a"}, 40), nullptr, at_commit("mtu")));
  EXPECT_EQ(files_at_commit(record, "mtu"), (Opened{"a", "b"}));
}

TEST(LearntRecord, ManyForgettingsLeaveASmallRecordAndAllPathsForOtherBranches) {
  LearntRecord record;
  std::string head = "m";
  for (int i = 0; i < 30; ++i) {
    head += "t";
    record = after_adding(record, opening({std::to_string(i)}, i * 10), at_commit(head));
    EXPECT_EQ(files_at_commit(record, head), Opened{std::to_string(i)});
  }
  EXPECT_EQ(files_at_commit(record, "m").size(), 30U);
  const auto& sightings = record.entries.begin()->second.sightings;
  EXPECT_LE(sightings.size(), 8U);
  for (const auto& [id, sighting] : sightings) {
    EXPECT_LE(sighting.forgotten_at.size(), 8U);
  }
}

RC_GTEST_PROP(LearntRecord, WhatARunHasJustShownSurvivesAnyMergeAndAnyClock, ()) {
  std::vector<LearntRecord> copies(3);
  const auto any_copy = [&]() -> LearntRecord& { return copies[*rc::gen::inRange(0U, 3U)]; };
  const auto any_files = rc::gen::container<std::set<std::string>>(
      *rc::gen::inRange(0U, 3U), rc::gen::element<std::string>("a", "b", "c", "d"));
  Opened last;
  for (int step = *rc::gen::inRange(1, 20); step > 0; --step) {
    LearntRecord& copy = any_copy();
    if (const LearntRecord& other = any_copy(); &other != &copy) {
      copy.merge(other);
    }
    const auto files = *any_files;
    last = {files.begin(), files.end()};
    copy = after_adding(copy, opening(last, (*rc::gen::inRange(0, 50) * 100) + (step * 2)));
  }
  LearntRecord first_two = copies[0];
  first_two.merge(copies[1]);
  LearntRecord last_two = copies[2];
  last_two.merge(copies[1]);
  const Opened all = files_in_merge(first_two, copies[2]);
  RC_ASSERT(all == files_in_merge(copies[0], last_two));
  RC_ASSERT(std::ranges::includes(all, last));
}

TEST(LearntRecord, ReadsVersionOneAndRefusesOthers) {
  const std::string stored =
      R"({"schema":1,"includes":[7],"entries":[{"cell":"test@linux","tier":"nightly","sightings":)"
      R"({"1":{"undeclared":["a"],"listed":["d"],"ran":["s"],"skipped":[],"ended":2.0,)"
      R"("fingerprint":"f"}},)"
      R"("replaced":{"0":2.0}}]})";
  EXPECT_EQ(to_json(results::learnt_record_from_json(stored)), stored);
  for (const auto& [from, to] : StringMap{{R"("schema":1)", R"("schema":2)"},
                                          {"nightly", "weekly"},
                                          {R"(["a"])", "3"},
                                          {"}]}", ""}}) {
    EXPECT_THROW(std::ignore = results::learnt_record_from_json(replace_all(stored, from, to)),
                 UserError);
  }
}

class FakedLearntRecords : public testing::Test {
protected:
  std::shared_ptr<FakeRecordStore> store = std::make_shared<FakeRecordStore>();
  LearntRecords records{{store, nullptr, {"branch/main", "branch/main"}}, "ci"};

  void add(const Result& result) const { records.add({&result}); }
  [[nodiscard]] Opened files() const { return files_learnt(records.read().inputs); }
};

TEST_F(FakedLearntRecords, OnlyAWholeCleanObservedPassForgets) {
  const std::vector<std::function<void(Result&)>> flaws{
      [](Result& result) { result.status = Status::failed; },
      [](Result& result) { result.status = Status::cancelled; },
      [](Result& result) { result.stages.back().status = Status::failed; },
      [](Result& result) { result.tests.flaky = 1; },
      [](Result& result) { result.partial = "one test"; },
      [](Result& result) { result.observation->gap = "events were lost"; },
      [](Result& result) { result.observation->is_checkout_clean = false; },
      [](Result& result) { result.cutoff = results::Cutoff(); },
      [](Result& result) { result.stages.back().cases = {{.name = "t", .is_carried = true}}; }};
  add(opening({"old"}, 0));
  Opened expected{"old"};
  for (const auto& spoil : flaws) {
    const std::string file = std::to_string(expected.size());
    Result result = opening({file}, static_cast<double>(expected.size()) * 10);
    spoil(result);
    add(result);
    expected.insert(file);
    EXPECT_EQ(files(), expected);
  }
  add(opening({"new"}, 1000));
  EXPECT_EQ(files(), Opened{"new"});
}

TEST_F(FakedLearntRecords, ARunForgetsOnlyWhatItWasPlannedWith) {
  add(opening({"a"}, 10));
  const LearntRecords slow_run = records.for_plan_with(records.read().inputs);
  Result failure = opening({"b"}, 20);
  failure.status = Status::failed;
  add(failure);
  const Result with_clock_ahead = opening({}, 1e9);
  EXPECT_EQ(files_learnt(slow_run.read_with({&with_clock_ahead}).inputs), Opened{"b"});
  EXPECT_EQ(files(), (Opened{"a", "b"}));
  slow_run.add({&with_clock_ahead});
  EXPECT_EQ(files(), Opened{"b"});
}

TEST_F(FakedLearntRecords, OnlyNewsAreWritten) {
  add(opening({}, 10));
  EXPECT_TRUE(store->records.empty());
  add(opening({"a"}, 20));
  store->stamp.saved = 1;
  add(opening({"a"}, 30));
  EXPECT_EQ(store->records.begin()->second.saved, 0);
}

TEST_F(FakedLearntRecords, AStoreThatIsDownGivesNothingAndLosesNothing) {
  add(opening({"a"}, 10));
  store->down = true;
  const Result result = opening({"b"}, 20);
  EXPECT_FALSE(records.read().is_whole);
  EXPECT_FALSE(records.read_with({&result}).is_whole);
  add(result);
  const TemporaryFolder staging;
  EXPECT_TRUE(records.carry_forward({&result}, staging.path()));
  store->down = false;
  EXPECT_EQ(files(), Opened{"a"});
}

TEST_F(FakedLearntRecords, ReadingWithAResultForetellsTheNextReadingOnAnyBranch) {
  for (int i = 0; i < 120; ++i) {
    const LearntRecords here{{store, nullptr, {"local", "local"}},
                             "ci",
                             "",
                             at_commit("m" + std::to_string(i / 11 % 3))};
    Result result = opening({std::to_string(i % 7), std::to_string(i % 5)}, i * 10);
    result.observation->is_checkout_clean = i % 13 < 3;
    const LearntInputs foretold = here.read_with({&result}).inputs;
    here.add({&result});
    ASSERT_EQ(here.read().inputs, foretold) << i;
  }
}

class StoredLearntRecords : public testing::Test {
protected:
  TemporaryFolder folder;

  [[nodiscard]] store::Store store_of(const std::string& machine, const std::string& scope,
                                      bool has_remote) const {
    fs::create_directories(folder / machine);
    return store::Store({folder / machine,
                         {scope, "branch/main"},
                         1,
                         has_remote ? store::open_remote(folder / "remote", {}) : nullptr});
  }

  [[nodiscard]] LearntRecords on(const std::string& machine, const std::string& scope = "local",
                                 bool has_remote = true) const {
    const store::Store store = store_of(machine, scope, has_remote);
    return {{std::make_shared<StoredRecords>(store, std::nullopt), nullptr, store.options().scopes},
            "ci"};
  }

  static void add(const LearntRecords& records, const Result& result) { records.add({&result}); }
};

TEST_F(StoredLearntRecords, AScopeReadsTheDefaultBranchsAndForgetsOnlyItsOwn) {
  add(on("runner", "branch/main"), opening({"main"}, 10));
  add(on("laptop"), opening({"mine"}, 20));
  EXPECT_EQ(files_learnt(on("desktop").read().inputs), (Opened{"main", "mine"}));
  EXPECT_EQ(files_learnt(on("runner", "branch/main").read().inputs), Opened{"main"});
  add(on("desktop"), opening({}, 30));
  EXPECT_EQ(files_learnt(on("laptop").read().inputs), Opened{"main"});
}

TEST_F(StoredLearntRecords, WritersOnOneMachineLoseNothingEvenWithoutABudget) {
  {
    std::vector<std::jthread> writers;
    for (const char* file : {"a", "b", "c", "d"}) {
      writers.emplace_back([&, file] { add(on("laptop", "local", false), opening({file}, 10)); });
    }
  }
  std::ignore = evict(store_of("laptop", "local", false));
  EXPECT_EQ(files_learnt(on("laptop").read().inputs), (Opened{"a", "b", "c", "d"}));
}

TEST_F(StoredLearntRecords, WhatIsForgottenDoesNotComeBackFromAnotherCopy) {
  add(on("runner", "branch/main"), opening({"main"}, 10));
  add(on("desktop"), opening({"stray"}, 20));
  EXPECT_EQ(files_learnt(on("laptop").forget().inputs), Opened{"stray"});
  EXPECT_EQ(files_learnt(on("desktop").read().inputs), Opened{"main"});
  add(on("desktop"), opening({"stray"}, 30));
  EXPECT_EQ(files_learnt(on("laptop").read().inputs), (Opened{"main", "stray"}));
}

TEST_F(StoredLearntRecords, DamageIsSeenUntilTheNextWrite) {
  for (const bool hits_description : {true, false}) {
    add(on("laptop"), opening({"a"}, 10));
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder.path())) {
      if (hits_description ? file.path().extension() == ".json"
                           : is_hex(file.path().filename().native(), 64)) {
        write_file(file, "damaged");
      }
    }
    EXPECT_FALSE(on("laptop").read().is_whole);
    EXPECT_FALSE(on("laptop").read().is_whole);
    add(on("laptop"), opening({}, 20));
    EXPECT_TRUE(on("laptop").read().is_whole);
    EXPECT_EQ(on("laptop").read().inputs, LearntInputs());
  }
}

}  // namespace
}  // namespace ci_driver::history
