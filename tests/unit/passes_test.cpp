#include "ci_driver/history/passes.hpp"

#include <gtest/gtest.h>

#include "ci_driver/history/baselines.hpp"
#include "ci_driver/history/reuse_effect.hpp"
#include "fake_record_store.hpp"

namespace ci_driver::history {
namespace {

using Cause = NoPass::Cause;

/// Local runs of one cell, with one store between them.
class PassRecords : public testing::Test {
protected:
  static constexpr double k_now = 1'000'000;
  static constexpr double k_hour = 3600;

  PassRecords() { m_store->stamp = {.saved = k_now, .is_local = true}; }

  [[nodiscard]] Passes passes() const { return {m_stores, m_variables}; }
  [[nodiscard]] AttemptGuard begin() const { return passes().begin("f1", m_folder / "scratch"); }

  /// Writes a result of the cell, with a log and packed outputs beside it.
  [[nodiscard]] results::ResultFolder result(results::Status status) const {
    results::ResultFolder stored{{}, m_folder / "result"};
    stored.result.cell = m_key.cell;
    stored.result.fingerprint = m_key.fingerprint;
    stored.result.status = status;
    stored.result.outputs_digest = "made";
    stored.result.needs = {{"build@cpu", "given"}};
    write_file(stored.folder / results::k_result_file, to_json(stored.result),
               Durability::checked_by_digest);
    for (const char* file : {"stage.log", "outputs.tar"}) {
      write_file(stored.folder / file, "bytes", Durability::checked_by_digest);
    }
    return stored;
  }

  // NOLINTBEGIN(modernize-use-nodiscard): most tests look only at the store afterwards.
  AttemptGuard::Upload pass(const AttemptGuard& attempt) const {
    return attempt.pass(result(results::Status::passed), "outputs.tar");
  }
  AttemptGuard::Upload fail(const AttemptGuard& attempt) const {
    return attempt.fail(result(results::Status::failed));
  }
  // NOLINTEND(modernize-use-nodiscard)

  [[nodiscard]] PassAnswer answer() const {
    return passes().find({{m_key, "ci-outputs-test.cpu"}}, std::chrono::hours(24), k_now).at(0);
  }
  [[nodiscard]] bool stands() const { return std::holds_alternative<CachedPass>(answer()); }
  [[nodiscard]] CachedPass standing() const { return std::get<CachedPass>(answer()); }
  [[nodiscard]] NoPass why_not() const { return std::get<NoPass>(answer()); }

  TemporaryFolder m_folder;
  PassKey m_key{"test@cpu", "f1"};
  StringMap m_variables{{"PATH", "/bin"}};
  std::shared_ptr<FakeRecordStore> m_store = std::make_shared<FakeRecordStore>();
  RecordStores m_stores{m_store, nullptr, {"local", "branch/main"}};
};

TEST_F(PassRecords, APassStandsWithItsDigests) {
  EXPECT_EQ(why_not(), NoPass{Cause::never_passed});
  EXPECT_EQ(pass(begin()), std::nullopt);
  const CachedPass found = standing();
  EXPECT_EQ(found.time, k_now);
  EXPECT_TRUE(found.has_outputs);
  EXPECT_EQ(found.outputs_digest, "made");
  EXPECT_EQ(found.needs, (StringMap{{"build@cpu", "given"}}));
}

TEST_F(PassRecords, HoldTheResultAndTheOutputsButNoLog) {
  pass(begin());
  const fs::path folder = m_folder / "fetched";
  ASSERT_TRUE(passes().fetch_result(m_key, standing(), folder));
  EXPECT_FALSE(fs::exists(folder / "stage.log") || fs::exists(folder / "outputs.tar"));
  ASSERT_TRUE(passes().fetch_outputs(m_key, standing(), folder));
  EXPECT_TRUE(fs::exists(folder / "outputs.tar"));
  EXPECT_FALSE(passes().fetch_result({"other@cpu", "f1"}, standing(), folder));
}

TEST_F(PassRecords, OutputsOfAnotherAttemptDoNotCount) {
  pass(begin());
  const Record older = m_store->records.at("outputs-f1");
  pass(begin());
  m_store->records["outputs-f1"] = older;
  EXPECT_FALSE(standing().has_outputs);
}

TEST_F(PassRecords, AFailureVoidsThePassUntilTheNext) {
  pass(begin());
  m_store->stamp = {.saved = k_now + 1, .run = 7};
  fail(begin());
  EXPECT_EQ(why_not(), (NoPass{Cause::failed, k_now + 1, 7}));
  EXPECT_TRUE(passes().has_failed_since("f1", k_now));
  EXPECT_FALSE(passes().has_failed_since("f1", k_now + 1));
  pass(begin());
  EXPECT_TRUE(stands());
  EXPECT_FALSE(passes().has_failed_since("f1", k_now));
}

TEST_F(PassRecords, ADamagedFailureCountsUntilTheNextPass) {
  pass(begin());
  m_store->records["failure-f1"] = {.saved = k_now, .is_unreadable = true};
  EXPECT_EQ(why_not().cause, Cause::failed);
  pass(begin());
  EXPECT_FALSE(m_store->records.contains("failure-f1"));
}

TEST_F(PassRecords, AnAttemptHidesThePassUntilItIsWithdrawn) {
  pass(begin());
  m_store->stamp.saved = k_now + 1;
  const AttemptGuard attempt = begin();
  EXPECT_EQ(why_not(), (NoPass{Cause::unfinished, k_now + 1}));
  attempt.withdraw();
  EXPECT_TRUE(stands());
}

TEST_F(PassRecords, OnlyAPassClearsAKilledAttemptsMarker) {
  pass(begin());
  std::ignore = begin();
  begin().withdraw();
  EXPECT_EQ(why_not().cause, Cause::unfinished);
  pass(begin());
  EXPECT_TRUE(stands());
}

TEST_F(PassRecords, WithdrawingLeavesALaterAttemptsMarker) {
  pass(begin());
  const AttemptGuard first = begin();
  const AttemptGuard second = begin();
  first.withdraw();
  EXPECT_EQ(why_not().cause, Cause::unfinished);
}

TEST_F(PassRecords, APassDoesNotAnswerAFailureThatCameWhileItRan) {
  pass(begin());
  const AttemptGuard failing = begin();
  const AttemptGuard passing = begin();
  fail(failing);
  m_store->stamp.saved = k_now + 1;
  pass(passing);
  EXPECT_EQ(why_not().cause, Cause::failed);
}

TEST_F(PassRecords, AFailureCannotSlipBetweenTwoReads) {
  for (const int reads_before : {1, 2}) {
    pass(begin());
    const AttemptGuard attempt = begin();
    int reads = 0;
    m_store->after_find = [&] {
      if (++reads == reads_before) {
        fail(attempt);
      }
    };
    EXPECT_FALSE(stands()) << reads_before;
    m_store->after_find = nullptr;
  }
}

TEST_F(PassRecords, TheOrderOfStoredRecordsIgnoresClocks) {
  pass(begin());
  m_store->stamp.saved = k_now - k_hour;
  fail(begin());
  EXPECT_EQ(why_not().cause, Cause::failed);
  m_store->stamp.saved = k_now - (2 * k_hour);
  pass(begin());
  EXPECT_TRUE(stands());
}

TEST_F(PassRecords, APassMustBeNeitherOldNorFarAhead) {
  m_store->stamp = {.saved = k_now - (25 * k_hour), .run = 3};
  pass(begin());
  EXPECT_EQ(why_not(), (NoPass{Cause::expired, k_now - (25 * k_hour), 3}));
  m_store->stamp.saved = k_now + k_hour;
  pass(begin());
  EXPECT_EQ(why_not(), (NoPass{Cause::dated_ahead, k_now + k_hour, 3}));
  m_store->stamp.saved = k_now + 60;
  pass(begin());
  EXPECT_TRUE(stands());
}

TEST_F(PassRecords, OnlyALocalPassNeedsTheSameVariables) {
  pass(begin());
  m_variables["PATH"] = "/usr/bin";
  EXPECT_EQ(why_not(), (NoPass{Cause::other_variables, k_now}));
  m_variables["PYTEST_ADDOPTS"] = "-x";
  EXPECT_EQ(why_not().variables, Strings{"PYTEST_ADDOPTS"});
  m_store->records.at("pass-f1").is_local = false;
  EXPECT_TRUE(stands());
}

TEST_F(PassRecords, NothingStandsOrIsFetchedWhileTheStoreIsDown) {
  pass(begin());
  const CachedPass found = standing();
  m_store->down = true;
  EXPECT_EQ(why_not().cause, Cause::stores_down);
  EXPECT_FALSE(passes().fetch_result(m_key, found, m_folder / "fetched"));
}

TEST_F(PassRecords, AFullStoreLosesThePassAndNotTheFailure) {
  pass(begin());
  const AttemptGuard attempt = begin();
  m_store->full = true;
  EXPECT_EQ(fail(attempt), "failure-f1-local");
  m_store->records.erase("running-f1");
  EXPECT_EQ(why_not().cause, Cause::never_passed);
}

TEST_F(PassRecords, APassThatCannotBeHiddenIsRemovedOrStopsTheRun) {
  pass(begin());
  m_store->full = true;
  m_store->ignores_removals = true;
  EXPECT_THROW(std::ignore = begin(), InfraError);
  m_store->ignores_removals = false;
  begin().withdraw();
  EXPECT_EQ(why_not().cause, Cause::never_passed);
}

TEST_F(PassRecords, ShardsWhoseResultsAreUnusableAllRunAgain) {
  pass(begin());
  const std::vector<PassQuery> shards{{m_key, "", "test", 2}, {{"lost@cpu", "f1"}, "", "test", 2}};
  const auto answers = passes().find(shards, std::chrono::hours(24), k_now);
  EXPECT_EQ(std::get<NoPass>(answers.at(0)).cause, Cause::incomplete_shards);
  EXPECT_EQ(std::get<NoPass>(answers.at(1)).detail, "the result of lost@cpu cannot be fetched");
}

TEST_F(PassRecords, ABaselineKeepsOnlyTheTestsThatFailed) {
  const Baselines baselines(m_stores);
  EXPECT_FALSE(baselines.fetch(m_folder / "fetched"));
  results::ResultFolder stored = result(results::Status::failed);
  stored.result.stages = {{.name = "test", .cases = {{"good"}, {"bad", results::Outcome::failed}}}};
  EXPECT_EQ(baselines.save({"abc", 7, {stored}}, m_folder / "new"), std::nullopt);
  const results::Baseline fetched = baselines.fetch(m_folder / "fetched").value();
  EXPECT_EQ(fetched.run, 7);
  EXPECT_EQ(names_of(fetched.results.at(0).result.stages.at(0).cases), Strings{"bad"});
}

/// Workflow runs, which also find records among GitHub's artifacts.
class UploadedPassRecords : public PassRecords {
protected:
  UploadedPassRecords() {
    m_stores = {m_store, m_artifacts, {"branch/main", "branch/main"}};
    m_stores.context.inherits_user_variables = false;
    m_stores.context.is_workflow_step = true;
    m_store->stamp = {.saved = k_now, .run = 5};
  }

  std::shared_ptr<FakeRecordStore> m_artifacts = std::make_shared<FakeRecordStore>();
};

TEST_F(UploadedPassRecords, TheWorkflowUploadsWhatNoStoreTakes) {
  EXPECT_TRUE(begin().leave_pass_to_workflow({}).value().starts_with("pass-f1-branch"));
  m_store->writable = false;
  EXPECT_TRUE(pass(begin()).value().starts_with("pass-f1-branch"));
  EXPECT_TRUE(fail(begin()).value().starts_with("failure-f1-branch"));
  EXPECT_TRUE(m_store->records.empty());
}

TEST_F(UploadedPassRecords, GitHubsClockOrdersArtifacts) {
  m_artifacts->records["pass-f1"] = {k_now - 10, 4, 40};
  m_artifacts->records["failure-f1"] = {k_now - 20, 6, 60};
  EXPECT_EQ(standing().artifact, 40);
  m_artifacts->records["failure-f1"].saved = k_now - 5;
  EXPECT_EQ(why_not(), (NoPass{Cause::failed, k_now - 5, 6}));
}

TEST_F(UploadedPassRecords, BetweenTwoClocksTheRunsMustAgree) {
  pass(begin());
  m_artifacts->records["failure-f1"] = {k_now - 10, 6, 60};
  EXPECT_EQ(why_not().cause, Cause::failed);
  m_artifacts->records["failure-f1"].run = 4;
  EXPECT_TRUE(stands());
  m_artifacts->down = true;
  EXPECT_EQ(why_not().cause, Cause::stores_down);
}

TEST_F(UploadedPassRecords, OutputsComeOnlyFromTheRunThatPassed) {
  m_artifacts->records["pass-f1"] = {k_now, 4, 40};
  m_artifacts->uploads[{3, "ci-outputs-test.cpu"}] = {k_now, 3, 31};
  EXPECT_FALSE(standing().has_outputs);
  m_artifacts->uploads[{4, "ci-outputs-test.cpu"}] = {k_now, 4, 41};
  EXPECT_EQ(standing().outputs_artifact, 41);
}

TEST_F(UploadedPassRecords, ALaterUnsuccessfulPlanVoidsOnlyAnArtifact) {
  m_artifacts->records["pass-f1"] = {k_now - 10, 4, 40};
  m_artifacts->unsuccessful_plans.emplace("f1", Record{k_now + 1, 6, 60});
  EXPECT_EQ(why_not(), (NoPass{Cause::failure_may_be_lost, k_now + 1, 6}));
  pass(begin());
  EXPECT_TRUE(stands());
}

using Effect = ReuseEffect::Kind;

TEST(ReuseEffects, OnlyAWholePassOrAFailureCounts) {
  results::Result result;
  EXPECT_EQ(reuse_effect(result, {}).kind, Effect::pass);
  result.partial = "it ran with --stage";
  EXPECT_EQ(reuse_effect(result, {}).kind, Effect::none);
  result.status = results::Status::cancelled;
  EXPECT_EQ(reuse_effect(result, {}).kind, Effect::none);
  result.stages = {{"test", results::Status::failed}};
  EXPECT_EQ(reuse_effect(result, {.fingerprint_changed = true}).kind, Effect::failure);
  EXPECT_EQ(reuse_effect(result, {.may_be_on_wrong_machine = true}).kind, Effect::none);
}

TEST(ReuseEffects, APassThatDoesNotCountSaysWhy) {
  const std::vector<std::pair<RunCircumstances, std::string>> cases{
      {{.missing_secrets = {"TOKEN"}}, "the secret TOKEN"},
      {{.narrowed_needs = {"build@cpu"}}, "build@cpu ran only in part"},
      {{.fingerprint_changed = true}, "changed while it ran"},
      {{.rewritten_input = "a.c"}, "a.c was written"}};
  for (const auto& [circumstances, why] : cases) {
    const ReuseEffect effect = reuse_effect({}, circumstances);
    EXPECT_EQ(effect.kind, Effect::none) << why;
    EXPECT_TRUE(contains(effect.why_not_reusable.value_or(""), why)) << why;
  }
}

}  // namespace
}  // namespace ci_driver::history
