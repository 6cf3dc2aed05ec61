#include <thread>

#include "run_fakes.hpp"

namespace ci_driver::run {
namespace {

using results::Status;
using testing::HasSubstr;
using End = process::Outcome::End;

/// One job, whose stage `try` has two retries and these further keys. The stage `next` follows it,
/// even after a failure.
std::string retrying_job(const std::string& stage_keys = "",
                         const std::string& job_keys = "platforms: cpu") {
  return fmt::format(
      "jobs: {{j: {{{}, stages: [{{run: try, retries: 2, {}}}, {{run: next, if: always()}}]}}}}",
      job_keys, stage_keys);
}

/// Writes a JUnit report of the tests `a`, which passes, and `b`.
Reply reports_tests(int code, bool b_fails) {
  const std::string report =
      fmt::format(R"(<testsuite><testcase name="a"/><testcase name="b">{}</testcase></testsuite>)",
                  b_fails ? R"(<failure message="wrong"/>)" : "");
  return {{.code = code}, "", [report](const process::Command& command) {
            write_file(command.dir / "r.xml", report);
          }};
}

TEST(Retries, APassAfterAFailureIsFlaky) {
  FakeRun fake(retrying_job());
  fake.commands.replies["try"] = {exits_with(3)};
  const results::Result result = fake.run();
  EXPECT_EQ(fake.commands.scripts, (Strings{"try", "try", "next"}));
  EXPECT_EQ(fake.log.notices, Strings{"exit code 3; attempt 2 of 3 follows"});
  EXPECT_EQ(result.status, Status::passed);
  EXPECT_EQ(result.stages[0].reason, "passed on attempt 2, after: exit code 3");
  EXPECT_EQ(result.tests.flaky, 1U);
  EXPECT_EQ(result.stages[0].cases.at(0).earlier_tries.at(0).message, "exit code 3");
}

TEST(Retries, TheLastFailureStandsOnceTheyAreUsedUp) {
  FakeRun fake(retrying_job());
  fake.commands.replies["try"] = {exits_with(3), exits_with(4), exits_with(5)};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_EQ(result.reason, "stage 'try': exit code 5");
  EXPECT_EQ(result.stages[0].attempts, 3U);
}

TEST(Retries, OnlyTheTestThatFailedIsFlakyEvenIfItsCommandExitedWithZero) {
  FakeRun fake(retrying_job("junit: r.xml"));
  fake.commands.replies["try"] = {reports_tests(0, true), reports_tests(0, false)};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::passed);
  EXPECT_EQ(result.tests.describe(), "1 passed, 1 flaky");
  EXPECT_EQ(result.stages[0].cases.at(1).earlier_tries.size(), 1U);
}

TEST(Retries, AnEarlierTrysReportDoesNotCountForALaterOne) {
  FakeRun fake(retrying_job("junit: r.xml"));
  fake.commands.replies["try"] = {reports_tests(3, false)};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_THAT(result.reason, HasSubstr("left from an earlier run"));
}

TEST(Retries, EachItemHasItsOwn) {
  FakeRun fake(
      "jobs: {j: {platforms: cpu, stages: [{run: 'try ${{ each }}', each: [a, b], retries: 1}]}}");
  fake.commands.replies["try a"] = {exits_with(1)};
  const results::Result result = fake.run();
  EXPECT_EQ(fake.commands.scripts, (Strings{"try a", "try a", "try b"}));
  EXPECT_EQ(result.tests.describe(), "1 passed, 1 flaky");
}

TEST(Retries, AStageHasNoneUnlessItAsks) {
  FakeRun fake("jobs: {j: {platforms: cpu, stages: [run: try, run: next]}}");
  fake.commands.replies["try"] = {exits_with(1)};
  EXPECT_EQ(fake.run().stages.at(1).reason, "an earlier stage failed");
  EXPECT_EQ(fake.commands.scripts, Strings{"try"});
}

TEST(Retries, WhatAFailedTryExportsIsForgotten) {
  FakeRun fake(retrying_job());
  const auto exporting = [](int code, const std::string& line) {
    return Reply{{.code = code}, "", [line](const process::Command& command) {
                   append_file(command.env.at("GITHUB_ENV"), line);
                 }};
  };
  fake.commands.replies["try"] = {exporting(1, "FIRST=1\n"), exporting(0, "SECOND=2\n")};
  fake.run();
  const StringMap& env = fake.commands.launched.back().env;
  EXPECT_FALSE(env.contains("FIRST"));
  EXPECT_EQ(value_or(env, "SECOND"), "2");
}

TEST(Retries, AStagesTimeoutIsForEachTry) {
  FakeRun fake(retrying_job("timeout: 5m", "platforms: cpu, timeout: 2h"));
  fake.commands.replies["try"] = {Reply{{End::timed_out}}};
  EXPECT_EQ(fake.run().stages[0].reason, "passed on attempt 2, after: timed out after 5m");
  EXPECT_EQ(fake.commands.launched.at(1).timeout, Duration(300));
}

TEST(Retries, NoneFollowsTheJobsTimeoutWhichAllowFailureDoesNotExcuse) {
  FakeRun fake(retrying_job("timeout: 5m, allow-failure: true", "platforms: cpu, timeout: 0.1s"));
  const auto use_up_time = [](const process::Command& command) {
    std::this_thread::sleep_for(std::min(command.timeout.value(), Duration(1)));
  };
  fake.commands.replies["try"] = {Reply{{End::timed_out}, "", use_up_time}};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_THAT(result.reason, HasSubstr("the job timed out after 0.1s"));
  EXPECT_LE(fake.commands.scripts.size(), 1U);
}

TEST(Retries, NothingMoreStartsBesideProcessesThatCannotBeKilled) {
  FakeRun fake(retrying_job());
  fake.commands.replies["try"] = {Reply{{.left_survivors = true}}};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::fault);
  EXPECT_EQ(result.stages.at(1).reason, "the machine is at fault");
  EXPECT_EQ(fake.commands.scripts, Strings{"try"});
}

TEST(Retries, AHangIsRetriedOnAGpuThatStillAnswers) {
  FakeRun fake(retrying_job("", "platforms: amd"));
  std::ignore = fake.add_gpu();
  fake.commands.replies["try"] = {exits_with(1, "HW Exception by GPU node-1\n")};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::passed);
  EXPECT_EQ(result.stages.at(0).gpu_error, "GPU hang");
  EXPECT_EQ(value_or(fake.commands.launched.at(1).env, "ROCR_VISIBLE_DEVICES"), "0");
}

TEST(Retries, NothingMoreStartsOnAGpuThatIsGone) {
  FakeRun fake(retrying_job("idle-timeout: 1m", "platforms: amd"));
  const auto lose_gpu = [node = fake.add_gpu()](const process::Command&) { fs::remove(node); };
  fake.commands.replies["try"] = {Reply{{End::idle}, "", lose_gpu}};
  const results::Result result = fake.run();
  EXPECT_EQ(result.status, Status::fault);
  EXPECT_THAT(result.reason, HasSubstr("on probing again, renderD128 is gone"));
  EXPECT_EQ(fake.commands.scripts, Strings{"try"});
}

}  // namespace
}  // namespace ci_driver::run
