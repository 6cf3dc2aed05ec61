#include "ci_driver/results/junit.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/log_lines.hpp"
#include "ci_driver/results/outcomes.hpp"
#include "ci_driver/results/shards.hpp"
#include "helpers.hpp"

namespace ci_driver::results {
namespace {

using namespace std::string_literals;

std::vector<TestCase> read(const std::string& cases) {
  return read_junit("<testsuite name='s'>" + cases + "</testsuite>", "the report");
}

TestCounts count(const std::vector<TestCase>& cases) {
  TestCounts counts;
  counts.add(cases);
  return counts;
}

TEST(Junit, ControlBytesAreCleaned) {
  const auto cases =
      read("<testcase name='t'><failure>\x1b[31mred\x1b[0m\0\xFF</failure></testcase>"s);
  EXPECT_EQ(count(cases).describe(), "1 failed");
  EXPECT_EQ(cases[0].message, "red \\xff");
}

TEST(Junit, ALongMessageKeepsBothEnds) {
  std::string middle;
  for (int i = 0; i < 5000; ++i) {
    middle += "é";
  }
  const std::string message =
      read("<testcase name='t'><failure>start" + middle + "end</failure></testcase>")[0].message;
  EXPECT_TRUE(message.starts_with("starté") && message.ends_with("éend"));
  EXPECT_TRUE(contains(message, "é...\né"));
  EXPECT_LE(message.size(), 4000U);
}

TEST(Junit, AttemptsAtOneTestCountOnce) {
  const std::string pass = "<testcase name='t'/>";
  const std::string failure = "<testcase name='t'><failure/></testcase>";
  const std::string error = "<testcase name='t'><error/></testcase>";
  EXPECT_EQ(count(read(failure + error + pass)).describe(), "1 flaky");
  EXPECT_EQ(count(read(pass + error)).describe(), "1 failed");
  EXPECT_EQ(count(read(failure + "<testcase name='t'><skipped/></testcase>")).describe(),
            "1 failed");
  EXPECT_EQ(count(read(failure + "<testcase classname='other' name='t'/>")).describe(),
            "1 passed, 1 failed");
  EXPECT_EQ(count(read("<testcase name='t'><flakyFailure/></testcase>")).describe(), "1 flaky");
}

TEST(Junit, CasesOfOneNameAreTwoTestsWhereTheirLinesDiffer) {
  EXPECT_EQ(count(read("<testcase name='t' line='1'><failure/></testcase>"
                       "<testcase name='t' line='2'/>"))
                .describe(),
            "1 passed, 1 failed");
}

TEST(Junit, APassThatTheSuiteDoesNotCountWasARetry) {
  const auto twice = [](int counted) {
    return count(read_junit(fmt::format("<testsuite tests='{}'><testcase name='t'/>"
                                        "<testcase name='t'/></testsuite>",
                                        counted),
                            ""));
  };
  EXPECT_EQ(twice(1).describe(), "1 flaky");
  EXPECT_EQ(twice(2).describe(), "1 passed");
}

/// "failed 1 boom; passed 2"
std::string describe_tries(const TestCase& test) {
  Strings tries;
  for (const Try& one : tries_of(test)) {
    tries.emplace_back(
        trim(fmt::format("{} {} {}", k_outcomes(one.outcome), one.seconds, one.message)));
  }
  return join(tries, "; ");
}

TEST(Tries, AreReadFromEachKindOfReport) {
  const StringMap tries_by_report{
      {"<testcase name='t' time='1'/>", "passed 1"},
      {"<testcase name='t' time='1'><failure>a</failure></testcase><testcase name='t' time='2'/>",
       "failed 1 a; passed 2"},
      {"<testcase name='t' time='3'><flakyFailure message='a' time='1'/><flakyError message='b'/>"
       "</testcase>",
       "failed 1 a; failed 0 b; passed 3"},
      {"<testcase name='t' time='1'><failure>a</failure><rerunFailure message='b' time='2'/>"
       "<rerunError message='a' time='3'/></testcase>",
       "failed 1 a; failed 2 b; failed 3 a"},
      {"<testcase name='t' time='1'><failure>a</failure></testcase>"
       "<testcase name='t' time='2'><error message='failed on teardown with b'/></testcase>",
       "failed 3 a"},
      // As pytest-rerunfailures writes it: the suite does not count the failed tries.
      {"<testsuite tests='1'><testcase name='t' time='1'/><testcase name='t' time='2'/>"
       "<testcase name='t' time='3'><failure>a</failure></testcase></testsuite>",
       "failed 1; failed 2; failed 3 a"},
  };
  for (const auto& [report, tries] : tries_by_report) {
    EXPECT_EQ(describe_tries(read(report).at(0)), tries) << report;
  }
}

TEST(Tries, AddUpOverAStagesAttemptsAndSurviveTheResultFile) {
  const std::vector<TestCase> attempts{
      {.name = "t", .outcome = Outcome::skipped, .skip = Skip::not_reached},
      {"t", Outcome::failed, 1, "a"},
      {.name = "t", .outcome = Outcome::skipped, .skip = Skip::not_reached},
      {"t", Outcome::flaky, 2},
      {"t", Outcome::passed, 3}};
  std::vector<TestCase> merged;
  for (const TestCase& attempt : attempts) {
    std::vector<TestCase> next{attempt};
    merge_attempts(merged, next);
    merged = next;
  }
  Result result;
  result.stages = {{.name = "s", .cases = merged}};
  const TestCase test = result_from_json(to_json(result), "").stages.at(0).cases.at(0);
  EXPECT_EQ(test.outcome, Outcome::flaky);
  EXPECT_EQ(describe_tries(test), "failed 1 a; failed 0; passed 2; passed 3");
}

TEST(Shards, ATestInTwoShardsIsAShortfall) {
  const auto shard = [](const char* cell, StringMap dealt) {
    Result result;
    result.cell = cell;
    result.stages = {
        {.name = "s", .shares = {share_of({}, Deal{{"a", "b"}, std::move(dealt)}, 2, 0)}}};
    return result_from_json(to_json(result), cell);
  };
  const Result first = shard("1", {{"a", "a"}});
  const Result second = shard("2", {{"b", "b"}});
  const Result greedy = shard("2", {{"a", "a"}, {"b", "b"}});
  EXPECT_FALSE(judge_shards({&first, &second}));
  EXPECT_EQ(judge_shards({&first, &greedy})->reason, "1 of its 2 tests ran in more than one shard");
}

TEST(Junit, AFailureOutsideAnyCaseStillCounts) {
  EXPECT_EQ(count(read("<testcase name='t'/><error message='crashed'/>")).describe(),
            "1 passed, 1 failed");
  EXPECT_EQ(count(read_junit("<testsuites><testsuite errors='1'/></testsuites>", "")).describe(),
            "1 failed");
}

TEST(Junit, WhatIsNoReportIsAnError) {
  for (const char* bad : {"", "<testsuite><testcase name='t'/>", "<html/>", "{}"}) {
    EXPECT_THROW(std::ignore = read_junit(bad, "the report"), UserError) << bad;
  }
}

TEST(CompilerErrors, AreToldFromOtherLines) {
  EXPECT_EQ(parse_compiler_error("\x1b[1ma/b.cpp:3:7: \x1b[31mfatal error: \x1b[0mno file")->text(),
            "a/b.cpp:3:7: error: no file");
  EXPECT_EQ(parse_compiler_error("x.py:3: error: bad type")->text(), "x.py:3: error: bad type");
  EXPECT_FALSE(parse_compiler_error("clang: error: linker command failed"));
  EXPECT_FALSE(parse_compiler_error("a.cpp:3:7: warning: error: in a string"));
}

TEST(Conformance, JunitCounts) {
  if (shared_data().empty()) {
    GTEST_SKIP() << "CI_DRIVER_SHARED is not set";
  }
  const Json expected =
      parse_json(*try_read_file(shared_data() / "junit/expected.json"), "expected.json");
  ASSERT_FALSE(expected.empty());
  for (const auto& [file, wanted] : expected.items()) {
    const TestCounts counts =
        count(read_junit(*try_read_file(shared_data() / "junit" / file), file));
    EXPECT_EQ(
        (Json{{"passed", counts.passed}, {"failed", counts.failed}, {"skipped", counts.skipped}}),
        wanted)
        << file;
  }
}

}  // namespace
}  // namespace ci_driver::results
