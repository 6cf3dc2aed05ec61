#include "ci_driver/report/findings.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gate_builders.hpp"

namespace ci_driver::report::findings_test {
namespace {

using builders::planned;
using builders::result_of;
using builders::stage;
using builders::with;
using results::Outcome;
using results::Result;
using results::StageResult;
using results::Status;
using results::TestCase;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// A stage with these tests, which failed if one of them did.
StageResult tests(std::string name, std::vector<TestCase> cases) {
  const bool has_failure = std::ranges::count(cases, Outcome::failed, &TestCase::outcome) > 0;
  return with(stage(std::move(name), has_failure ? Status::failed : Status::passed),
              &StageResult::cases, std::move(cases));
}

/// A result in which the test "t" of the stage "unit" had `outcome`.
Result one_test(const char* cell, Outcome outcome) {
  return result_of(cell, {tests("unit", {{"t", outcome}})});
}

Result broken(const char* cell, const char* reason, Status status = Status::failed) {
  return result_of(cell, {stage("build", status, reason)});
}

/// The findings of a run in which every cell of `now` was planned.
Findings findings_of(const std::vector<Result>& now, const std::vector<Result>& before = {}) {
  std::vector<plan::PlannedCell> cells;
  cells.reserve(now.size());
  for (const Result& result : now) {
    cells.push_back(planned(result.cell));
  }
  results::Baseline baseline;
  baseline.results = builders::in_folders(before);
  return examine(judge(builders::gate_inputs(cells, now)), before.empty() ? nullptr : &baseline);
}

/// Each failure with the positions of its cells: "t in 0 2".
Strings listed(const std::vector<Failure>& failures) {
  Strings lines;
  for (const Failure& failure : failures) {
    lines.push_back(fmt::format("{} in {}", failure.name, fmt::join(failure.rows, " ")));
  }
  return lines;
}

TEST(Findings, AFailureIsKnownOnlyIfTheBaselineHasItUnderTheSameTestId) {
  struct Case {
    const char* what;
    Result before;
    bool is_known;
  };
  const TestCase failure{"t", Outcome::failed};
  const std::vector<Case> cases{
      {"the same test", one_test("test@cpu/py=3/shard=1", Outcome::failed), true},
      {"in another shard", one_test("test@cpu/py=3/shard=2", Outcome::failed), true},
      {"before the job had shards", one_test("test@cpu/py=3", Outcome::failed), true},
      {"with another message",
       result_of("test@cpu/py=3", {tests("unit", {{"t", Outcome::failed, 0, "other"}})}), true},
      {"it passed", one_test("test@cpu/py=3", Outcome::passed), false},
      {"it was flaky", one_test("test@cpu/py=3", Outcome::flaky), false},
      {"on another platform", one_test("test@gpu/py=3", Outcome::failed), false},
      {"with another axis value", one_test("test@cpu/py=2", Outcome::failed), false},
      {"in another job", one_test("other@cpu/py=3", Outcome::failed), false},
      {"in another stage", result_of("test@cpu/py=3", {tests("e2e", {failure})}), false},
      {"in a second stage of that name",
       result_of("test@cpu/py=3", {tests("unit", {}), tests("unit", {failure})}), false},
      {"another test", result_of("test@cpu/py=3", {tests("unit", {{"u", Outcome::failed}})}),
       false},
  };
  for (const Case& one : cases) {
    const Findings findings =
        findings_of({one_test("test@cpu/py=3/shard=1", Outcome::failed)}, {one.before});
    EXPECT_EQ(findings.known.size(), one.is_known ? 1U : 0U) << one.what;
    EXPECT_EQ(findings.failures.size(), one.is_known ? 0U : 1U) << one.what;
  }
}

TEST(Findings, AFailedStageIsKnownOnlyForTheSameReason) {
  const Result before = broken("a@cpu", "exit code 1");
  EXPECT_THAT(listed(findings_of({before}, {before}).known), ElementsAre("build in 0"));
  EXPECT_THAT(listed(findings_of({broken("a@cpu", "timed out")}, {before}).failures),
              ElementsAre("build in 0"));
}

TEST(Findings, OneTestIsListedOnceWithWhereItFailsAndPasses) {
  const Findings findings =
      findings_of({one_test("test@a", Outcome::failed), one_test("test@b", Outcome::passed),
                   one_test("test@c", Outcome::failed), one_test("test@d", Outcome::failed),
                   one_test("other@e", Outcome::passed), one_test("other@a", Outcome::failed)},
                  {one_test("test@d", Outcome::failed)});
  ASSERT_THAT(listed(findings.failures), ElementsAre("t in 0 2", "t in 5"));
  EXPECT_THAT(listed(findings.known), ElementsAre("t in 3"));
  EXPECT_THAT(findings.failures[0].passes_on, ElementsAre("b"));
  EXPECT_THAT(findings.failures[1].passes_on, ElementsAre("e"));
  EXPECT_EQ(findings.tests.describe(), "2 passed, 4 failed");
}

TEST(Findings, ACompilerErrorIsOneFailureAcrossJobsButAnExitCodeIsNot) {
  std::vector<Result> both{broken("a@cpu", "exit code 1"), broken("b@cpu", "exit code 1")};
  EXPECT_THAT(listed(findings_of(both).failures), ElementsAre("build in 0", "build in 1"));
  for (Result& result : both) {
    result.stages[0].first_error = "a.c:1: error: no";
  }
  EXPECT_THAT(listed(findings_of(both).failures), ElementsAre("build in 0 1"));
}

TEST(Findings, FaultsAndCancellationsAreNotTheChangesFailures) {
  const Findings findings = findings_of(
      {broken("a@gpu", "GPU hang", Status::fault), broken("b@cpu", "cancelled", Status::cancelled),
       with(one_test("c@cpu", Outcome::failed), &Result::status, Status::cancelled)});
  EXPECT_THAT(listed(findings.faults), ElementsAre("build in 0"));
  EXPECT_THAT(listed(findings.failures), ElementsAre("t in 2"));
}

TEST(Findings, AllowedFailuresComeLast) {
  const StageResult lint = with(stage("lint", Status::failed), &StageResult::allow_failure, true);
  const Findings findings = findings_of({result_of("a@cpu", {lint}), broken("b@cpu", "")});
  ASSERT_THAT(listed(findings.failures), ElementsAre("build in 1", "lint in 0"));
  EXPECT_FALSE(findings.failures[0].is_allowed);
  EXPECT_TRUE(findings.failures[1].is_allowed);
}

TEST(Findings, FlakyTestsAreListedByJobAndAreNoFailures) {
  const Findings findings =
      findings_of({one_test("test@a", Outcome::flaky), one_test("test@b", Outcome::flaky),
                   one_test("test@c", Outcome::passed), one_test("other@a", Outcome::flaky)});
  EXPECT_THAT(listed(findings.flaky), ElementsAre("t in 0 1", "t in 3"));
  EXPECT_THAT(findings.failures, IsEmpty());
}

TEST(Findings, ATestNeverRanOnlyIfEveryCellSkippedIt) {
  const TestCase skipped{"t", Outcome::skipped, 0, "no GPU"};
  const auto beside = [&](const TestCase& other) {
    return findings_of({result_of("a@cpu", {tests("unit", {skipped})}),
                        result_of("b@gpu", {tests("e2e", {other})})})
        .never_run;
  };
  EXPECT_THAT(beside(skipped), ElementsAre(Pair("t", "no GPU")));
  EXPECT_THAT(beside({"t", Outcome::passed}), IsEmpty());
  EXPECT_THAT(beside(with(skipped, &TestCase::skip, results::Skip::expected_failure)), IsEmpty());
}

/// A stage "bench" with these metrics. Each has the upper limit 1000.
StageResult bench(const std::map<std::string, double>& values) {
  StageResult measured = stage("bench", Status::passed);
  for (const auto& [name, value] : values) {
    measured.metrics.push_back({name, value, "", std::nullopt, 1000});
  }
  return measured;
}

/// Each metric with its change in percent, if it has one: "bench: size +10".
Strings changes(const Findings& findings) {
  Strings lines;
  for (const Measurement& entry : findings.metrics) {
    const auto change = entry.change();
    lines.push_back(entry.metric.name + (change ? fmt::format(" {:+g}", *change) : ""));
  }
  return lines;
}

TEST(Findings, MetricsPastALimitComeFirstAndThenTheLargestChanges) {
  const StageResult now = bench({{"added", 1},
                                 {"down", 50},
                                 {"negative", -80},
                                 {"over", 1010},
                                 {"up", 110},
                                 {"was zero", 1}});
  const StageResult before = bench({{"down", 100},
                                    {"gone", 1},
                                    {"negative", -100},
                                    {"over", 1000},
                                    {"up", 100},
                                    {"was zero", 0}});
  EXPECT_THAT(changes(findings_of({result_of("a@cpu", {now})}, {result_of("a@cpu", {before})})),
              ElementsAre("bench: over +1", "bench: down -50", "bench: negative +20",
                          "bench: up +10", "bench: added", "bench: was zero"));
}

TEST(Findings, AMetricIsNotComparedWithAnotherCells) {
  const StageResult size = bench({{"size", 1}});
  EXPECT_THAT(changes(findings_of({result_of("a@cpu", {size})}, {result_of("a@gpu", {size})})),
              ElementsAre("bench: size"));
}

TEST(Findings, AMetricIsNotComparedWithThatOfAnotherStageOfItsName) {
  const Result result = result_of("a@cpu", {bench({{"time", 1}}), bench({{"time", 100}})});
  EXPECT_THAT(changes(findings_of({result}, {result})),
              ElementsAre("bench (2): time +0", "bench: time +0"));
}

TEST(Findings, GpuTimeIsSpentByCellsThatRanAndSparedByTheOthers) {
  const auto on_gpu = [](const char* id, plan::Action action) {
    return with(planned(id, action), &plan::PlannedCell::gpu, "gfx942");
  };
  const auto took = [](const char* id, double seconds) {
    return with(result_of(id), &Result::seconds, seconds);
  };
  results::Baseline baseline;
  baseline.results = builders::in_folders({took("skipped@gpu", 300)});
  const Verdict verdict = judge(builders::gate_inputs(
      {planned("ran@cpu"), on_gpu("ran@gpu", plan::Action::run),
       on_gpu("reused@gpu", plan::Action::reuse), on_gpu("skipped@gpu", plan::Action::skip)},
      {took("ran@cpu", 1000),
       with(took("ran@gpu", 60), &Result::devices, std::vector<results::Device>(2))},
      {took("reused@gpu", 600)}));
  EXPECT_EQ(describe(examine(verdict, &baseline).spending),
            "2.0 GPU minutes spent; 2 GPU cells spared, worth about 15 minutes");
}

}  // namespace
}  // namespace ci_driver::report::findings_test
