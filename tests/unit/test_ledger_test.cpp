#include "ci_driver/results/test_ledger.hpp"

#include <gtest/gtest.h>

#include "ci_driver/cutoff/standing.hpp"
#include "ci_driver/history/test_ledgers.hpp"
#include "fake_record_store.hpp"

namespace ci_driver::history {
namespace {

using results::TestInputs;
using results::TestLedger;
using results::TestPass;

constexpr double k_today = 1'000'000;
constexpr Duration k_day = std::chrono::hours(24);

TestLedger with_record(results::TestRecord record) {
  TestLedger ledger;
  ledger.stages["e2e"].tests["add"] = std::move(record);
  return ledger;
}

TestLedger with_pass(double time, std::size_t failures = 0, const std::string& module = "1") {
  return with_record({{{.declared = {TestInputs(StringMap{{"needs add.vmfb", module}})},
                        .time = time,
                        .failures = failures}}});
}

TestLedger with_failure(double time, std::size_t failures = 1) {
  return with_record({.failures = failures, .failed = time});
}

bool has_usable_pass(const TestLedger& ledger) {
  const results::TestRecord& test = ledger.test("e2e", "add");
  return std::ranges::any_of(test.passes, [&](const TestPass& pass) {
    return !cutoff::why_unusable(pass, test, ledger, "", {k_today, k_day});
  });
}

bool stands_after(std::vector<TestLedger> ledgers) {
  TestLedger forwards;
  TestLedger backwards;
  for (std::size_t i = 0; i < ledgers.size(); ++i) {
    forwards.merge(ledgers[i]);
    backwards.merge(ledgers[ledgers.size() - 1 - i]);
  }
  backwards.prune(k_today - k_day.count());
  EXPECT_EQ(has_usable_pass(forwards), has_usable_pass(backwards));
  return has_usable_pass(forwards);
}

TEST(TestLedger, AFailureVoidsEveryPassThatDidNotComeAfterIt) {
  EXPECT_TRUE(stands_after({with_pass(k_today - 9)}));
  EXPECT_FALSE(stands_after({with_pass(k_today - 9), with_failure(k_today - 5)}));
  EXPECT_TRUE(stands_after({with_failure(k_today - 5), with_pass(k_today - 1, 1)}));
  // Its run began before the failure was recorded, or its clock is ahead.
  EXPECT_FALSE(stands_after({with_failure(k_today - 5), with_pass(k_today - 1, 0)}));
  // The failure's run could not read the ledger, and so counted from nothing.
  EXPECT_FALSE(stands_after({with_pass(k_today - 9, 3), with_failure(k_today - 5, 1)}));
}

TEST(TestLedger, APassExpiresAndIsNotBelievedFromTheFuture) {
  EXPECT_FALSE(stands_after({with_pass(k_today - k_day.count() - 1)}));
  EXPECT_FALSE(stands_after({with_pass(k_today + 3600)}));
}

TEST(TestLedger, KeepsTheNewestPassesAndAFailureThatHasNone) {
  TestLedger ledger;
  for (int age = 9; age > 0; --age) {
    ledger.merge(with_pass(k_today - age, 0, std::to_string(age)));
  }
  ledger.prune(0);
  ASSERT_EQ(ledger.test("e2e", "add").passes.size(), 3);
  EXPECT_EQ(ledger.test("e2e", "add").passes.front().time, k_today - 1);
  ledger.merge(with_failure(k_today));
  ledger.prune(0);
  EXPECT_EQ(ledger.test("e2e", "add").failures, 1);
}

TEST(TestLedger, ASkipStandsOnlyWhereNoMoreIsSelected) {
  const auto stands = [](Tier then, const char* selected, Tier now, const char* select) {
    const TestPass skip{
        .kind = TestPass::Kind::skipped, .time = k_today, .tier = then, .select = selected};
    return !cutoff::why_unusable(skip, {}, {}, select, {k_today, k_day, now});
  };
  EXPECT_TRUE(stands(Tier::presubmit, "--e2e", Tier::postsubmit, "--e2e"));
  EXPECT_TRUE(stands(Tier::postsubmit, "--e2e --slow", Tier::presubmit, "--e2e"));
  EXPECT_FALSE(stands(Tier::presubmit, "--e2e", Tier::postsubmit, "--e2e --slow"));
  EXPECT_FALSE(stands(Tier::postsubmit, "--e2e", Tier::presubmit, "--e2e --perf"));
  EXPECT_FALSE(stands(Tier::presubmit, "--skip-slow", Tier::presubmit, ""));
  EXPECT_FALSE(stands(Tier::nightly, "--perf-only", Tier::presubmit, ""));
}

TEST(TestLedger, OpensWholeAndIsRefusedIfCutShortAnywhere) {
  TestLedger ledger = with_pass(k_today, 2);
  TestPass& pass = ledger.stages["e2e"].tests["add"].passes.front();
  pass.traced = {TestInputs(StringMap{{"a.py\nf", "2"}}), pass.declared.front()};
  pass.metrics = {{"size [add]", 7, "bytes", std::nullopt, 9}};
  pass.select = "--slow";
  ledger.stages["e2e"].rosters[2] = {k_today, true, "--slow", {"add"}, {"mul"}, "m", "a", "c"};
  ledger.includes = {4};
  const std::string bytes = to_json_lines(ledger);
  EXPECT_EQ(to_json_lines(results::ledger_from_json_lines(bytes)), bytes);
  EXPECT_EQ(results::ledger_from_json_lines(bytes).test("e2e", "add").passes.at(0).traced,
            pass.traced);
  for (std::size_t size = 0; size + 1 < bytes.size(); ++size) {
    EXPECT_THROW(std::ignore = results::ledger_from_json_lines(bytes.substr(0, size)), UserError);
  }
}

class StoredLedgers : public testing::Test {
protected:
  StoredLedgers() { m_store->stamp.saved = k_today - 10; }

  void add(TestLedger news, double time, const std::optional<TestLedgers::Marker>& marker = {}) {
    std::ignore = m_ledgers.add(m_owner, std::move(news), marker, m_folder.path(), time);
  }
  [[nodiscard]] bool stands() const { return has_usable_pass(m_ledgers.read(m_owner, k_today)); }

  TemporaryFolder m_folder;
  TestLedgers::Owner m_owner{"e2e@gpu", {"modules"}};
  std::shared_ptr<FakeRecordStore> m_store = std::make_shared<FakeRecordStore>();
  std::shared_ptr<FakeRecordStore> m_artifacts = std::make_shared<FakeRecordStore>();
  TestLedgers m_ledgers{{m_store, m_artifacts, {}}, "project", k_day};
};

TEST_F(StoredLedgers, AMarkerHidesThePassesUntilItsOwnRunEnds) {
  add(with_pass(k_today - 20), k_today - 20);
  const TestLedgers::Marker marker = m_ledgers.hide("e2e@gpu");
  EXPECT_FALSE(stands());
  add({}, k_today - 5, marker);
  EXPECT_TRUE(stands());

  std::ignore = m_ledgers.hide("e2e@gpu");  // This run is killed.
  add({}, k_today - 1, m_ledgers.hide("e2e@gpu"));
  EXPECT_FALSE(stands());
}

TEST_F(StoredLedgers, NothingStandsWhileAPlaceCannotBeAsked) {
  add(with_pass(k_today - 20), k_today - 20);
  m_artifacts->down = true;
  EXPECT_FALSE(stands());
  m_artifacts->down = false;
  EXPECT_TRUE(stands());
}

TEST_F(StoredLedgers, AFailureThatCannotBeSavedTakesThePassesWithIt) {
  add(with_pass(k_today - 20), k_today - 20);
  m_store->full = true;
  add(with_failure(k_today - 5), k_today - 5);
  EXPECT_FALSE(stands());
}

TEST_F(StoredLedgers, AFailureOutlivesAWriterThatDidNotSeeIt) {
  add(with_pass(k_today - 20), k_today - 20);
  const auto is_ledger = [](const auto& record) { return record.first.starts_with("pass-"); };
  const std::string name = std::ranges::find_if(m_store->records, is_ledger)->first;
  ASSERT_TRUE(m_store->fetch(name, {}, m_folder / "before"));
  add(with_failure(k_today - 5), k_today - 5);
  ASSERT_TRUE(m_store->save(name, m_folder / "before", {}));
  EXPECT_FALSE(stands());
}

TEST_F(StoredLedgers, ARunThatStartedTheCellAndLeftNoLedgerVoidsEarlierPasses) {
  TestLedger news = with_pass(k_today - 20);
  news.runs = {1};
  add(std::move(news), k_today - 20);
  const auto fail_run = [&](std::uint64_t run, double planned, bool has_compiled) {
    m_artifacts->unsuccessful_plans.emplace("e2e@gpu", Record{.saved = planned, .run = run});
    if (has_compiled) {
      m_artifacts->uploads[{run, "modules"}] = {};
    }
    return stands();
  };
  EXPECT_TRUE(fail_run(1, k_today - 15, true));
  EXPECT_TRUE(fail_run(2, k_today - 30, true));
  EXPECT_TRUE(fail_run(3, k_today - 15, false));
  EXPECT_FALSE(fail_run(4, k_today - 15, true));
}

}  // namespace
}  // namespace ci_driver::history
